# The routes send everything by eth0, so the peer's reverse-path filter drops what arrives on eth1. A build of
# 5.0 with libnl asks the kernel for the route and leaves eth1 alone; conda-forge's has it from 5.0.6 on.
title: TCP hangs with two NICs in one subnet and ordinary routing
issue: https://github.com/open-mpi/ompi/issues/5818
affected: "<5.0.6"
defect: tcp-ignores-routes
series: "4.1"
requires:
  network: true

cluster:
  nodes: 2
  sysctl: {net.ipv4.conf.all.rp_filter: 1}
  nics:
    eth0: {subnet: 10.44.16.0/20}
    eth1: {subnet: 10.44.16.0/20}

timeout: 10

files:
  relay.c: |
    /* Pass 8 MiB there and back, which is enough to be striped over every lane. */
    #include <mpi.h>
    #include <stdio.h>
    #include <stdlib.h>

    int main(int argc, char **argv)
    {
        int rank, count = 1 << 21, *baton = calloc(count, sizeof *baton);
        MPI_Init(&argc, &argv);
        MPI_Comm_rank(MPI_COMM_WORLD, &rank);
        if (rank == 0) {
            puts("sending");
            fflush(stdout);
        }
        for (int hop = 0; hop < 4; hop++) {
            if (rank == hop % 2) {
                baton[count - 1]++;
                MPI_Send(baton, count, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD);
            } else {
                MPI_Recv(baton, count, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
            }
        }
        if (rank == 0)
            printf("%d hops\n", baton[count - 1]);
        return MPI_Finalize();
    }

run: |
  mpicc relay.c -o relay
  mpirun --host n1,n2 --mca pml ob1 --mca btl tcp,self ./relay

symptom:
  hang: true
  stdout: {lines: [sending]}
expect:
  stdout: {lines: [sending, 4 hops]}
  nics:
    n1: {eth0: {used: true}, eth1: {used: false}}
