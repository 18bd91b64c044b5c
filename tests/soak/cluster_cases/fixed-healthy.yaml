title: Nothing is left of an earlier case's faults
cluster: {nodes: 3, scheduler: slurm}
copy: [ring.py]
timeout: 120
run: srun -N 3 --mpi=pmix python ring.py
expect: {stdout: {lines: [step 1 of 3 ranks, step 2 of 3 ranks]}, ranks: {2: {host: n3}}}
