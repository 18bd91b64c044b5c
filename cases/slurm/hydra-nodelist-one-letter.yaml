title: Hydra cannot read a node list whose names have a single letter, such as c[1-2]
issue: https://github.com/pmodels/mpich/issues/5653
affected: {mpich: ">=3.4,<3.4.3"}
requires:
  release: {mpich: ">=3.2"}
cluster:
  nodes: [c1, c2]
  scheduler: slurm
run: |
  #SBATCH --nodes=2 --ntasks-per-node=1
  mpiexec -n 2 hostname
symptom:
  stdout: {contains: node list format not recognized}
expect:
  stdout: {lines: [c1, c2]}
