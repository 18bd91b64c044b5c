title: A firewall refuses one node, and a step runs on the other
cluster: {nodes: 2, scheduler: slurm}
copy: [ring.py]
timeout: 120
run: |
  fault block n2 6818 --reject
  (: <>/dev/tcp/n2/6818) 2>/dev/null && echo answered || echo refused
  srun -N 1 -w n1 --mpi=pmix python ring.py
symptom: {stdout: {lines: [refused, step 1 of 1 ranks, step 2 of 1 ranks]}}
expect: {stdout: {contains: answered}}
