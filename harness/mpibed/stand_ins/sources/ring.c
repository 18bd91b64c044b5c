/* mpibed's stand-in for ring_c, of Open MPI's examples: a counter goes round until rank 0 has run it down. */
#include <mpi.h>
#include <stdio.h>

enum { LAPS = 10, TAG = 201 };

int main(int argc, char **argv)
{
    int rank, ranks, counter = LAPS;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    int left = (rank + ranks - 1) % ranks, right = (rank + 1) % ranks;

    if (rank == 0) {
        printf("Process 0 sending %d to %d, tag %d (%d processes in ring)\n", counter, right, TAG, ranks);
        MPI_Send(&counter, 1, MPI_INT, right, TAG, MPI_COMM_WORLD);
        printf("Process 0 sent to %d\n", right);
    }
    do {
        MPI_Recv(&counter, 1, MPI_INT, left, TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        if (rank == 0) printf("Process 0 decremented value: %d\n", --counter);
        MPI_Send(&counter, 1, MPI_INT, right, TAG, MPI_COMM_WORLD);
    } while (counter > 0);
    printf("Process %d exiting\n", rank);
    if (rank == 0) MPI_Recv(&counter, 1, MPI_INT, left, TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Finalize();
    return 0;
}
