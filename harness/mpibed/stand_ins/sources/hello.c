/* mpibed's stand-in for hello_c, of Open MPI's examples. */
#include <mpi.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    char library[MPI_MAX_LIBRARY_VERSION_STRING];
    int rank, ranks, length;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    MPI_Get_library_version(library, &length);
    printf("Hello, world, I am %d of %d, (%s, %d)\n", rank, ranks, library, length);
    MPI_Finalize();
    return 0;
}
