# Ranking by object gave every process the number 0, and mpirun waited for the others (fix ec0426d85b).
title: --rank-by core starts only rank 0, and hangs
issue: https://github.com/open-mpi/ompi/pull/7887
affected: "4.0.4"
series: "4.1"
requires:
  release: ">=4.0.4,<5"  # before that it hangs as in rank-by-skips-cores

timeout: 8

run: mpirun -n 4 --map-by socket --rank-by core --bind-to core sh -c 'echo rank $OMPI_COMM_WORLD_RANK'

symptom:
  hang: true
  stdout: {lines: [rank 0]}
expect:
  stdout: {lines: [rank 0, rank 1, rank 2, rank 3]}
