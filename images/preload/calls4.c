/* calls.c for a library that has the functions of MPI 4, among them the forms with large counts. */
#define WITH_MPI_4
#include "calls.c"
