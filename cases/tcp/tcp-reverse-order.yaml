# A rank binds to the address of one NIC and calls the peer's other, and the peer's reverse-path filter drops
# the call (fix e958f3cf22). Releases before 4.0 do not bind. The order ib0,ib1 works.
title: TCP hangs if btl_tcp_if_include lists the NICs in reverse order
issue: https://github.com/open-mpi/ompi/issues/7115
affected: ">=4.0,<5.0.0"
defect: tcp-pairs-in-kernel-order
series: "4.1"
requires:
  network: true

cluster:
  nodes: [oak01, oak02]
  sysctl: {net.ipv4.conf.all.rp_filter: 1}
  nics:
    ib0: {subnet: 192.168.40.0/24}
    ib1: {subnet: 192.168.41.0/24}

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
  mpirun --host oak01,oak02 --mca pml ob1 --mca btl tcp,self --mca btl_tcp_if_include ib1,ib0 ./relay

symptom:
  hang: true
  stdout: {lines: [sending]}
expect:
  stdout: {lines: [sending, 4 hops]}
  nics:
    oak01: {ib0: {used: true}, ib1: {used: true}}
