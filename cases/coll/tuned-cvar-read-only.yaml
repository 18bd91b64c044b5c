# The variables were registered with read-only scope (fix dd5ccb32e6).
title: coll/tuned parameters cannot be set through MPI_T
issue: https://github.com/open-mpi/ompi/issues/12593
affected: "<5.0.6"

files:
  prog.c: |
    /* Switch on coll/tuned's dynamic rules through the MPI_T interface. */
    #include <mpi.h>
    #include <stdbool.h>
    #include <stdio.h>

    int main(void)
    {
        int level, index, count;
        bool on = true;
        MPI_T_cvar_handle handle;

        MPI_T_init_thread(MPI_THREAD_SINGLE, &level);
        MPI_Init(NULL, NULL);
        if (MPI_T_cvar_get_index("coll_tuned_use_dynamic_rules", &index) != MPI_SUCCESS)
            MPI_Abort(MPI_COMM_WORLD, 2);
        MPI_T_cvar_handle_alloc(index, NULL, &handle, &count);
        printf("write %s\n", MPI_T_cvar_write(handle, &on) == MPI_SUCCESS ? "accepted" : "refused");
        MPI_T_cvar_handle_free(&handle);
        MPI_T_finalize();
        MPI_Finalize();
        return 0;
    }

run: mpicc prog.c -o prog && mpirun --bind-to none -n 1 ./prog

symptom:
  stdout: {lines: ["write refused"]}
expect:
  stdout: {lines: ["write accepted"]}
