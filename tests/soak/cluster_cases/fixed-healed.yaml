title: A job runs after a link has come back
cluster: {nodes: 2, scheduler: slurm}
copy: [ring.py]
timeout: 120
run: |
  fault link-down n2:eth0
  ssh n2 cat /sys/class/net/eth0/operstate
  fault heal
  salloc --quiet -N 2 --ntasks-per-node=1 mpirun python ring.py
expect: {stdout: {lines: [down, step 1 of 2 ranks, step 2 of 2 ranks]}}
