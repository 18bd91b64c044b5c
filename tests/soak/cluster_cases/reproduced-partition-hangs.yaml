title: A step hangs across a partition
cluster: {nodes: 2, scheduler: slurm}
copy: [ring.py]
timeout: 24
run: |
  fault partition n1 n2 --when "step 1"
  srun -N 2 --mpi=pmix python ring.py forever
symptom: {hang: true, stdout: {contains: step 1}}
expect: {stdout: {contains: step 2}}
