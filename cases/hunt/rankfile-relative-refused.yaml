# Found by mpibed hunt.
# mpirun(1) has this very use, but the hosts are taken from the rankfile before --host is read.
title: A rankfile's relative hosts are refused
affected: "<5"
series: "4.1"
requires:
  release: "<5"

files:
  ranks: |
    rank 0=+n0 slot=1

run: mpirun --host n1 --rankfile ranks -n 1 hostname

symptom:
  exit: 1
  stderr: {contains: "no prior allocation"}
expect:
  stdout: {lines: [n1]}
