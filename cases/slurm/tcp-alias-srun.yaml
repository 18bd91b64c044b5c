title: TCP hangs when an interface has an alias in another subnet
issue: https://github.com/open-mpi/ompi/issues/12232
affected: ">=4.0,<5.0.0"
defect: tcp-expects-last-alias
series: "4.1"
cluster:
  nodes: 2
  scheduler: slurm
  nics:
    fab0: {subnet: [10.90.0.0/16, "172.28.64.0/19 label fab0:pub"], mtu: 9000}
timeout: 12
files:
  relay.c: |
    #include <mpi.h>
    #include <stdio.h>
    #include <stdlib.h>
    int main(int argc, char **argv) {
      int me, n, len = 1 << 21;
      MPI_Init(&argc, &argv);
      MPI_Comm_rank(MPI_COMM_WORLD, &me);
      MPI_Comm_size(MPI_COMM_WORLD, &n);
      int *baton = calloc(len, sizeof *baton);
      for (int lap = 0; lap < 3; lap++) {
        if (me) MPI_Recv(baton, len, MPI_INT, me - 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        baton[0]++;
        MPI_Send(baton, len, MPI_INT, (me + 1) % n, 0, MPI_COMM_WORLD);
        if (!me) MPI_Recv(baton, len, MPI_INT, n - 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
      }
      if (!me) printf("the baton changed hands %d times\n", baton[0]);
      MPI_Finalize();
    }
run: |
  #!/bin/bash
  #SBATCH -N 2
  #SBATCH --ntasks-per-node=1
  #SBATCH -t 5
  module load openmpi
  export OMPI_MCA_pml=ob1
  export OMPI_MCA_btl=self,tcp
  mpicc relay.c -o relay
  srun --mpi=pmix -n 2 ./relay
symptom:
  hang: true
  stderr:
    contains: from an IP address that is
expect:
  stdout:
    lines:
    - the baton changed hands 6 times
