title: Of two submitted jobs one is cancelled, and the other ends under a delay
cluster: {nodes: 2, scheduler: slurm}
copy: [ring.py]
timeout: 120
files:
  job.sh: |
    #!/bin/bash
    #SBATCH --nodes=2 --ntasks-per-node=1
    srun --mpi=pmix python ring.py
run: |
  fault delay n1 2ms
  scancel "$(sbatch --parsable --output=/dev/null --wrap 'sleep 600')"
  sbatch --quiet job.sh
expect: {stdout: {lines: [step 1 of 2 ranks, step 2 of 2 ranks]}}
