# mpirun took the option and never opened the file (PRRTE fix ea14e134f2).
title: --app starts nothing, and says that no executable was specified
issue: https://github.com/open-mpi/ompi/issues/12375
affected: ">=5.0.0,<5.0.3"
defect: appfile-not-read

files:
  programs: |
    -n 1 echo ocean
    -n 1 echo atmosphere

run: mpirun --app programs

symptom:
  exit: 243  # there is no program. The message that says so is often lost
  stdout: {lines: []}
expect:
  stdout: {lines: [ocean, atmosphere]}
