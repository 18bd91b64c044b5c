title: A batch job ends on a slow and lossy link, which is never healed
cluster: {nodes: 2, scheduler: slurm}
copy: [ring.py]
timeout: 120
run: |
  #!/bin/bash
  #SBATCH --nodes=2 --ntasks-per-node=1
  fault delay n2:eth0 5ms
  fault rate n2:eth0 10mbit
  fault loss n2:eth0 1% --when "step 1"
  srun --mpi=pmix python ring.py
expect: {stdout: {lines: [step 1 of 2 ranks, step 2 of 2 ranks]}}
