title: A step fails when one of its ranks is killed
cluster: {nodes: 2, scheduler: slurm}
copy: [ring.py]
timeout: 120
run: |
  fault kill rank:1 --when "step 1"
  srun -N 2 --mpi=pmix --kill-on-bad-exit python ring.py forever
symptom: {exit: nonzero, signal: SIGKILL}
expect: {stdout: {contains: step 2}}
