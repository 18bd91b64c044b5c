/* mpibed's stand-ins for osu_hello and osu_init. */
#include "osu.h"

#include <sys/time.h>

static double milliseconds(void)
{
    struct timeval now;
    gettimeofday(&now, NULL);
    return now.tv_sec * 1e3 + now.tv_usec / 1e3;
}

int main(int argc, char **argv)
{
    double began = milliseconds();
    start(&argc, &argv);
    double own = milliseconds() - began;

    if (strcmp(program, "osu_hello") == 0) {
        print_title(" Hello World");
        if (rank == 0) printf("This is a test with %d processes\n", ranks);
    } else {
        double least = over_ranks(own, MPI_MIN), most = over_ranks(own, MPI_MAX), sum = over_ranks(own, MPI_SUM);
        print_title(" Init");
        if (rank == 0) printf("nprocs: %d, min: %.0f ms, max: %.0f ms, avg: %.0f ms\n", ranks, least, most, sum / ranks);
    }
    leave(0);
}
