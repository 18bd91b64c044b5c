# execve gives the same error for a missing script and for a missing interpreter (fix 3964144ca5).
title: A script whose interpreter is missing is itself reported as missing
issue: https://github.com/open-mpi/ompi/issues/4528
affected: "<4.0.3"
requires:
  target: real
  release: "<5"

files:
  job.sh: |
    #!/opt/none/bin/sh
    echo started

run: mpirun -n 1 ./job.sh

symptom:
  output: {matches: "Error: +No such file or directory"}
expect:
  exit: nonzero
  output: {contains: "./job.sh has a bad interpreter on the first line"}
