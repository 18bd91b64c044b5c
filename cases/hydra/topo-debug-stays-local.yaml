# Each proxy looked for the variable in its own environment, which ssh does not carry (fix 58860e99e1).
title: HYDRA_TOPO_DEBUG shows no binding on other nodes
issue: https://github.com/pmodels/mpich/issues/3361
affected: {mpich: "<3.4"}
requires:
  release: {mpich: ">=3.2"}

cluster:
  nodes: 2

run: HYDRA_TOPO_DEBUG=1 mpiexec -hosts n2 -bind-to core -n 1 hostname

symptom:
  stdout: {lines: [n2]}
expect:
  stdout: {contains: ["process 0 binding", n2]}
