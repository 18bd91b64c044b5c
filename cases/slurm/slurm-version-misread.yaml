title: When srun fails, mpirun takes Debian's Slurm for version 0.0 and blames that
issue: https://github.com/openpmix/prrte/pull/2155
affected: ">=5.0.0,<5.0.8"
requires:
  release: ">=5.0"
  target: real
cluster:
  nodes: 2
  scheduler: slurm
run: |
  #SBATCH --nodes=2 --ntasks-per-node=1
  # mpirun reads `sinfo -V` once its srun has ended. Debian's prints "slurm-wlm 22.05.8", not "slurm 22.05.8".
  # This srun ends early, because the allocation has too few CPUs for it.
  mpirun --prtemca plm_slurm_args --cpus-per-task=4 hostname
symptom:
  stderr: {contains: [requires a minimum Slurm version, "Major: 0"]}
expect:
  exit: nonzero
  stderr: {contains: srun returned non-zero exit status}
