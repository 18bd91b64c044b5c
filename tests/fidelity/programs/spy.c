/* Preloaded into a real Open MPI: notes the first coll/base algorithm that is entered, and each message that
 * is given to the pml. "algorithms.h" has a line WATCH(function, number) for each algorithm.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>

static int algorithm;
static char messages[1 << 20];
static size_t length;

/* Every argument of these functions is an integer or a pointer, so one signature passes them all on. */
#define PARAMETERS long a, long b, long c, long d, long e, long f, long g, long h, long i, long j, long k, long l
#define ARGUMENTS a, b, c, d, e, f, g, h, i, j, k, l
typedef int function(PARAMETERS);

static void *library(void) { return dlopen("libmpi.so.40", RTLD_NOW | RTLD_NOLOAD); }

#define WATCH(name, number)                                    \
    int name(PARAMETERS)                                       \
    {                                                          \
        static function *real;                                 \
        if (!real) real = (function *)dlsym(library(), #name); \
        if (!algorithm) algorithm = number;                    \
        return real(ARGUMENTS);                                \
    }
#include "algorithms.h"

static void note(size_t count, MPI_Datatype type, int peer)
{
    static int (*type_size)(MPI_Datatype, int *);
    int size;
    if (!type_size) type_size = dlsym(library(), "PMPI_Type_size");
    type_size(type, &size);
    if (length < sizeof messages - 64) length += sprintf(messages + length, "%d %zu\n", peer, count * size);
}

/* The pml's three ways to send begin alike: buffer, count, datatype, peer. */
static function *senders[3];
#define SENDER(index)                       \
    static int sender_##index(PARAMETERS)   \
    {                                       \
        note(b, (MPI_Datatype)c, d);        \
        return senders[index](ARGUMENTS);   \
    }
SENDER(0)
SENDER(1)
SENDER(2)

/* Call after MPI_Init. pml_isend_init, pml_isend and pml_send are neighbours in `mca_pml` (pml.h). */
void spy_on_pml(void)
{
    function **slots = (function **)dlsym(library(), "mca_pml") + (OMPI_MAJOR_VERSION < 5 ? 9 : 10);
    function *ours[] = {sender_0, sender_1, sender_2};
    for (int index = 0; index < 3; index++) {
        senders[index] = slots[index];
        slots[index] = ours[index];
    }
}

void spy_reset(void) { algorithm = length = messages[0] = 0; }
int spy_algorithm(void) { return algorithm; }
const char *spy_messages(void) { return messages; }
