title: Under srun every task is a singleton, with no warning
issue: https://github.com/open-mpi/ompi/issues/13523
affected: ">=5.0.0"
defect: singletons-warn-only-under-pmi
requires:
  release: ">=5.0"
cluster:
  scheduler: slurm
files:
  who.c: |
    #include <mpi.h>
    #include <stdio.h>
    int main(void) {
      int me, n;
      MPI_Init(NULL, NULL);
      MPI_Comm_rank(MPI_COMM_WORLD, &me);
      MPI_Comm_size(MPI_COMM_WORLD, &n);
      printf("task %d/%d\n", me, n);
      MPI_Finalize();
    }
run: |
  mpicc ./who.c -o who
  srun -n 3 ./who
symptom:
  stdout: {lines: [task 0/1, task 0/1, task 0/1]}
  stderr: {lacks: singleton}
expect:
  stderr: {contains: singleton}
