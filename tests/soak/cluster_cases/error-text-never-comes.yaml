title: A fault whose text is never printed leaves no verdict
cluster: {nodes: 2, scheduler: slurm}
copy: [ring.py]
timeout: 120
run: |
  fault kill n2 --when "step 3"
  srun -N 2 --mpi=pmix python ring.py
expect: {stdout: {contains: step 2}}
