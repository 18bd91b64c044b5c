# Found by mpibed hunt.
# The second program has no list of hosts. mpirun may refuse it, but frees memory twice on the way.
title: The sequential mapper crashes mpirun when there are two programs
affected: ">=5.0.0"
requires:
  release: ">=5.0"

run: |
  mpirun --host n1,n1 --map-by seq -n 1 sleep 0.2 : -n 1 sleep 0.2
  echo "status $?"

symptom:
  stdout: {matches: "^status 13[49]$"}
expect:
  stdout: {contains: status, lacks: [status 134, status 139]}
