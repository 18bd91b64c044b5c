# spml/ucx answered the call with its code for what is not implemented (fix d6e835dea).
title: shmem_putmem_signal delivers neither data nor signal
issue: https://github.com/open-mpi/ompi/pull/13631
affected: ">=5.0.0,<5.0.10"
requires:
  target: real
  release: ">=5.0"

files:
  signal.c: |
    #include <shmem.h>
    #include <stdio.h>

    static int value;
    static uint64_t flag;

    int main(void)
    {
        int answer = 42;
        shmem_init();
        if (shmem_my_pe() == 0)
            shmem_putmem_signal(&value, &answer, sizeof answer, &flag, 1, SHMEM_SIGNAL_SET, 1);
        shmem_barrier_all();
        if (shmem_my_pe() == 1)
            printf("value %d, signal %d\n", value, (int)flag);
        shmem_finalize();
        return 0;
    }

run: |
  mpicc signal.c -o signal -loshmem
  mpirun -n 2 ./signal

symptom:
  stdout: {lines: ["value 0, signal 0"]}
expect:
  stdout: {lines: ["value 42, signal 1"]}
