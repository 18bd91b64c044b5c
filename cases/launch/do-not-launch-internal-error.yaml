# mpirun ended such a job by the path for fatal errors, which asks for a bug report (fix 888cb06b42).
title: --do-not-launch reports an internal error
issue: https://github.com/open-mpi/ompi/issues/8292
affected: "<4.1.5"
series: "4.1"
requires:
  release: "<5"

run: |
  mpirun --do-not-launch --display-map -n 1 touch started; echo "mpirun ended with $?"
  [ ! -e started ]

symptom:
  output: {contains: ["An internal error has occurred in ORTE", FORCE-TERMINATE]}
expect:
  output: {contains: ["JOB MAP", "mpirun ended with 0"], lacks: "internal error"}
