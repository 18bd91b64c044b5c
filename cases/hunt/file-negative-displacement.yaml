# Found by mpibed hunt.
# Only a filetype's displacements must not be negative.
title: MPI-IO misplaces data if the memory's datatype has a negative displacement
affected:
  mpich: '>=5.0.0'
requires:
  release:
    mpich: '>=5.0'
files:
  trial.c: |
    #include <mpi.h>
    #include <stdio.h>
    #include <stdlib.h>
    #include <string.h>

    /* The bytes from low to high may be used. */
    static char *buffer(long low, long high)
    {
        return (char *)memset(malloc(high - low + 128), 0xa5, high - low + 128) + 64 - low;
    }

    /* A number from 0 to 100. */
    static long value(long origin, long i)
    {
        return (long)((unsigned)((i + 1) * 2654435761u + origin * 2246822519u) / 1024 % 101);
    }

    /* Where the datatype puts element i. */
    static long place1(long i)
    {
        return i / 1 * 4 + (long[]){-8}[i % 1];
    }

    int main(int argc, char **argv)
    {
        int rank;
        MPI_Datatype type;
        char *write_data, *read_data;
        MPI_File file1, file2;
        MPI_Init(&argc, &argv);
        MPI_Comm_rank(MPI_COMM_WORLD, &rank);

        int starts[] = {-2};
        MPI_Type_create_indexed_block(1, 1, starts, MPI_INT, &type);
        MPI_Type_commit(&type);
        write_data = buffer(-16, 4);
        for (long i = 0; i < 3; i++) *(int *)(write_data + place1(i)) = value(rank, i);
        MPI_File_open(MPI_COMM_WORLD, "trial.dat", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file1);
        MPI_File_set_view(file1, 0, MPI_INT, MPI_INT, "native", MPI_INFO_NULL);
        MPI_File_write_at(file1, 0, write_data, 3, type, MPI_STATUS_IGNORE);
        MPI_Barrier(MPI_COMM_WORLD);
        MPI_File_close(&file1);
        MPI_Barrier(MPI_COMM_WORLD);
        read_data = buffer(-16, 4);
        MPI_File_open(MPI_COMM_WORLD, "trial.dat", MPI_MODE_RDONLY | MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL,
                &file2);
        MPI_File_set_view(file2, 0, MPI_INT, MPI_INT, "native", MPI_INFO_NULL);
        MPI_File_read_at(file2, 0, read_data, 3, type, MPI_STATUS_IGNORE);
        /* It must be value(0, 0). */
        if (*(int *)(read_data - 8) != 57)
            fprintf(stderr, "wrong: element 0 is %g, not 57\n", (double)*(int *)(read_data - 8));
        MPI_Barrier(MPI_COMM_WORLD);
        MPI_File_close(&file2);

        MPI_Finalize();
        if (rank == 0)
            puts("done");
    }
run: |
  mpicc -g trial.c -o trial
  mpiexec -host n1:1 -n 1 --bind-to none ./trial
symptom:
  stderr:
    contains: 'wrong: '
expect:
  stdout:
    contains: done
  stderr:
    lacks: 'wrong: '
