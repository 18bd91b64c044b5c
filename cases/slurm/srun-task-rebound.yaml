title: A task that srun has given a whole node is bound to one core by MPI_Init
issue: https://github.com/open-mpi/ompi/issues/7806
affected: "<4.0.5"
requires:
  release: ">=3.1"
  target: real
cluster:
  scheduler: slurm
files:
  cpus.c: |
    #define _GNU_SOURCE
    #include <mpi.h>
    #include <sched.h>
    #include <stdio.h>
    int main(void) {
      cpu_set_t before, after;
      sched_getaffinity(0, sizeof before, &before);
      MPI_Init(NULL, NULL);
      sched_getaffinity(0, sizeof after, &after);
      printf("%d CPUs before MPI_Init, %d after\n", CPU_COUNT(&before), CPU_COUNT(&after));
      return MPI_Finalize();
    }
run: |
  mpicc cpus.c -o cpus
  export OMPI_MCA_hwloc_base_binding_policy=core  # a default for mpirun, as a site may set it
  srun --mpi=pmix --ntasks=1 --cpus-per-task=8 ./cpus
symptom:
  stdout: {lines: ["8 CPUs before MPI_Init, 1 after"]}
expect:
  stdout: {lines: ["8 CPUs before MPI_Init, 8 after"]}
