# The status was taken from the flag "default only", not from "settable" (fix 7d4ae0da8b).
title: ompi_info calls a read-only variable writeable
issue: https://github.com/open-mpi/ompi/pull/5765
affected: "<3.1.3"
requires:
  target: real
  release: ">=3.1"

run: ompi_info --param btl tcp --level 9 --parsable | grep btl_tcp_if_include:status

symptom:
  stdout: {lines: ["mca:btl:tcp:param:btl_tcp_if_include:status:writeable"]}
expect:
  stdout: {lines: ["mca:btl:tcp:param:btl_tcp_if_include:status:read-only"]}
