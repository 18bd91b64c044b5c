title: mpirun gives up when a node of its allocation is killed
cluster: {nodes: 2, scheduler: slurm}
copy: [ring.py]
timeout: 120
run: |
  fault kill n2 --when "step 1"
  salloc --quiet -N 2 --ntasks-per-node=1 mpirun --mca plm ssh python ring.py forever
# A real mpirun says one or the other, as it first misses its daemon or its ssh.
symptom: {output: {matches: lost communication|daemon failed to report}}
expect: {stdout: {contains: step 2}}
