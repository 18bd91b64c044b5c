# A slot is room for a rank, however many CPUs that takes (PRRTE fix d7ec2df71b).
title: Without -n, PE=2 starts half as many ranks as there are slots
issue: https://github.com/openpmix/prrte/pull/2085
affected: ">=5.0.0,<5.0.7"
defect: slots-divided-by-pe
requires:
  release: ">=5.0"

# The ranks linger, because 5.0's mpirun sometimes never exits when they all end at once.
run: mpirun --host n1:4 --map-by slot:PE=2 sh -c 'echo "one of $OMPI_COMM_WORLD_SIZE"; sleep 0.2'

symptom:
  stdout: {lines: [one of 2, one of 2]}
expect:
  stdout: {lines: [one of 4, one of 4, one of 4, one of 4]}
