title: Inside an allocation, the slot counts of --host are ignored
issue: https://github.com/open-mpi/ompi/pull/8352
affected: ["<4.0.6", ">=4.1.0,<4.1.1"]
defect: host-slots-ignored-when-allocated
series: "4.1"
requires:
  release: ">=3.1"
cluster:
  nodes: 2
  scheduler: slurm
run: |
  #SBATCH --nodes=2 --ntasks-per-node=4
  mpirun -n 3 --host n1:1,n2:2 python -c 'from mpi4py import MPI; print(MPI.Get_processor_name())'
symptom:
  stdout: {lines: [n1, n1, n1]}
expect:
  stdout: {lines: [n1, n2, n2]}
