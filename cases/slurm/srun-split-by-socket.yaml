title: Under srun, a split by socket leaves every rank alone
issue: https://github.com/open-mpi/ompi/issues/8299
affected: ">=3.1"
defect: srun-binding-not-shared
requires:
  release: ">=3.1"
cluster:
  scheduler: slurm
  topology: "package:2 numa:1 core:2 pu:1"
files:
  split.c: |
    #include <mpi.h>
    #include <stdio.h>
    int main(int argc, char **argv) {
      MPI_Comm socket;
      int rank, size;
      MPI_Init(&argc, &argv);
      MPI_Comm_rank(MPI_COMM_WORLD, &rank);
      MPI_Comm_split_type(MPI_COMM_WORLD, OMPI_COMM_TYPE_SOCKET, 0, MPI_INFO_NULL, &socket);
      MPI_Comm_size(socket, &size);
      if (rank == 0) printf("%s: %d on the socket\n", argv[1], size);
      return MPI_Finalize();
    }
run: |
  #SBATCH --ntasks=4
  mpicc split.c -o split
  mpirun --bind-to core ./split mpirun
  srun --mpi=pmix --cpu-bind=cores ./split srun
symptom:
  stdout: {lines: ["mpirun: 2 on the socket", "srun: 1 on the socket"]}
expect:
  stdout: {lines: ["mpirun: 2 on the socket", "srun: 2 on the socket"]}
