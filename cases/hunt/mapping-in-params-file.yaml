# Found by mpibed hunt.
# By mpirun(1), this variable may be set in the user's mca-params.conf. With --prtemca it works.
# The cause is unknown. From 5.0.6 on, conda-forge also links the release with a PMIx from outside it.
title: A mapping policy in mca-params.conf is ignored
affected: ">=5.0.6"
requires:
  release: ">=5.0"

cluster:
  nodes: 2

files:
  mca-params.conf: |
    rmaps_default_mapping_policy = node

# The ranks linger, because 5.0's mpirun sometimes never exits when they all end at once.
run: |
  mkdir -p ~/.openmpi && cp mca-params.conf ~/.openmpi/
  mpirun --host n1:2,n2:2 -n 2 sh -c 'hostname; sleep 0.2'

symptom:
  stdout: {lines: [n1, n1]}
expect:
  stdout: {lines: [n1, n2]}
