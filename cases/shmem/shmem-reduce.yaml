# Open MPI declares the team functions of OpenSHMEM 1.5, and its UCX transport implements none of them.
title: shmem_int_sum_reduce gives an internal error
issue: https://github.com/open-mpi/ompi/issues/12419
affected: ">=5.0.0"
requires:
  target: real
  release: ">=5.0"

files:
  total.c: |
    #include <shmem.h>
    #include <stdio.h>

    static int mine, total;

    int main(void)
    {
        shmem_init();
        mine = shmem_my_pe() + 1;
        shmem_barrier_all();
        shmem_int_sum_reduce(SHMEM_TEAM_WORLD, &total, &mine, 1);
        if (shmem_my_pe() == 0)
            printf("total %d\n", total);
        shmem_finalize();
        return 0;
    }

run: |
  mpicc total.c -o total -loshmem
  mpirun -n 2 ./total

symptom:
  output: {contains: "shmem_int_sum_reduce] Internal error is appeared rc = -7"}
expect:
  stdout: {lines: ["total 3"]}
