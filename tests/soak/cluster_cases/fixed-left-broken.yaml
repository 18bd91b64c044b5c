title: The script ends with an allocation held, a process running and the network broken
cluster: {nodes: 3, scheduler: slurm}
timeout: 120
run: |
  salloc --quiet --no-shell -N 3
  ssh n3 'setsid sleep 600 >/dev/null 2>&1 &'
  fault partition n1 n2,n3
  fault block n1 1-65535
  fault link-down n3
  echo broken
expect: {stdout: {lines: [broken]}}
