# The default ppr rule was attached to the job after the mapper's options were read (PRRTE fix 7a5ca881d6).
title: A ppr policy in mca-params.conf maps nothing
issue: https://github.com/open-mpi/ompi/issues/12140
affected: ">=5.0.0,<5.0.2"
defect: default-ppr-read-too-late
requires:
  release: ">=5.0"

files:
  mca-params.conf: |
    rmaps_default_mapping_policy = ppr:2:node

# The ranks linger, because 5.0's mpirun sometimes never exits when they all end at once.
run: |
  mkdir -p ~/.openmpi && cp mca-params.conf ~/.openmpi/
  mpirun --oversubscribe --bind-to none --host n1:4 -n 2 sh -c 'hostname; sleep 0.3'

symptom:
  exit: 213  # mpirun sometimes loses its message about the ppr
expect:
  stdout: {lines: ["n1", "n1"]}
