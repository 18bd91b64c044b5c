title: Hydra gives every rank the Slurm variables of mpiexec's own node
issue: https://github.com/pmodels/mpich/pull/6988
affected: {mpich: ">=4.1,<4.2.2"}
requires:
  release: {mpich: ">=4.0"}
cluster:
  nodes: [node1, node2]
  scheduler: slurm
run: |
  #SBATCH --nodes=2 --ntasks-per-node=1
  mpiexec -n 2 sh -c 'echo "$(hostname) has SLURM_NODEID=$SLURM_NODEID"'
symptom:
  stdout: {lines: [node1 has SLURM_NODEID=0, node2 has SLURM_NODEID=0]}
expect:
  stdout: {lines: [node1 has SLURM_NODEID=0, node2 has SLURM_NODEID=1]}
