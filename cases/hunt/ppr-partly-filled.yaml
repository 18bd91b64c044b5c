# Found by mpibed hunt.
# The mapper fills an object whatever -n says. The launch then fails, and mpirun's status does not tell.
title: With an -n that leaves a package part full, ppr starts nothing and exits 0
affected: ">=5.0.0"
requires:
  release: ">=5.0"

# The ranks linger, because 5.0's mpirun sometimes never exits when they all end at once.
run: mpirun --map-by ppr:2:package -n 1 sh -c 'echo started; sleep 0.2'

symptom:
  exit: 0
  stdout: {lacks: started}
  stderr: {contains: PMIX_ERR_UNPACK}
expect:
  stdout: {lines: [started]}
