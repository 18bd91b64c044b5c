# Ranking looked at only as many cores as the node had processes, all on the first socket (fix 1cd89c9d7b).
title: --rank-by core gives the second socket's processes no rank, and hangs
issue: https://github.com/open-mpi/ompi/pull/7643
affected: ">=4.0.1,<4.0.4"
series: "4.1"
requires:
  release: "<5,!=4.0.4"  # that one hangs as in rank-by-object-hangs

timeout: 8

run: mpirun -n 4 --map-by socket --rank-by core --bind-to core sh -c 'echo rank $OMPI_COMM_WORLD_RANK'

symptom:
  hang: true
  stdout: {lines: [rank 0, rank 1]}
expect:
  stdout: {lines: [rank 0, rank 1, rank 2, rank 3]}
