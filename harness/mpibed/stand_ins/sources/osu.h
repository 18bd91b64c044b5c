/* What mpibed's stand-ins for the OSU benchmarks share: start-up, test data and the table.
 *
 * One program serves a whole family, and goes by the name under which it is called.
 */
#include "osu_options.h"

enum { LARGE = 8192 }; /* above this many bytes, a size gets fewer rounds */
#define COUNT_OF(array) ((int)(sizeof(array) / sizeof *(array)))

static void start(int *argc, char ***argv)
{
    const char *slash = strrchr(**argv, '/');
    program = slash ? slash + 1 : **argv;
    MPI_Init(argc, argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
}

static void require_ranks(int enough, const char *wanted)
{
    if (enough) return;
    if (rank == 0) fprintf(stderr, "This test requires %s processes\n", wanted);
    leave(1);
}

static int item_size(void) { return options.type == CHAR ? 1 : 4; }

static MPI_Datatype datatype(void)
{
    return options.type == CHAR ? MPI_CHAR : options.type == INT ? MPI_INT : MPI_FLOAT;
}

/* The standard defines no arithmetic on MPI_CHAR. */
static MPI_Datatype number_type(void) { return options.type == CHAR ? MPI_SIGNED_CHAR : datatype(); }

static char *allocate(size_t bytes)
{
    char *memory = calloc(bytes + 1, 1);
    if (!memory) {
        perror(program);
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
    return memory;
}

/* Lower the largest size until `blocks` messages fit into one buffer. Displacements are ints. */
static void limit_sizes(int blocks)
{
    long most = (options.memory < INT_MAX ? options.memory : INT_MAX) / blocks;
    if (options.most <= most) return;
    if (rank == 0) fprintf(stderr, "%s: the memory limit (-M) allows messages of up to %ld bytes\n", program, most);
    options.most = most;
}

static long first_size(void) { return options.least && options.least < item_size() ? item_size() : options.least; }
static long next_size(long size) { return size ? 2 * size : item_size(); }

struct rounds {
    int warmup, timed;
};

/* `usual` is the number of timed rounds for a small message, unless -i gives one. */
static struct rounds rounds_for(long size, int usual)
{
    if (size > LARGE) usual /= 10;
    return (struct rounds){
        options.warmup == UNSET ? usual / 10 + 1 : options.warmup,
        options.iterations == UNSET ? usual : options.iterations,
    };
}

/* Test data. `seed` tells senders, receivers and rounds apart. Values are from 1 to 101, so 0 is never right. */
static int pattern(long seed, long index) { return (seed + index) % 101 + 1; }

static void set_item(void *buffer, long index, long value)
{
    if (options.type == CHAR) ((signed char *)buffer)[index] = (signed char)value;
    else if (options.type == INT) ((int *)buffer)[index] = value;
    else ((float *)buffer)[index] = value;
}

static int item_is(const void *buffer, long index, long value)
{
    if (options.type == CHAR) return ((const signed char *)buffer)[index] == (signed char)value;
    if (options.type == INT) return ((const int *)buffer)[index] == value;
    return ((const float *)buffer)[index] == value;
}

static void fill(void *buffer, int count, long seed)
{
    for (int index = 0; index < count; index++) set_item(buffer, index, pattern(seed, index));
}

static int differs(const void *buffer, int count, long seed)
{
    for (int index = 0; index < count; index++)
        if (!item_is(buffer, index, pattern(seed, index))) return 1;
    return 0;
}

static void print_title(const char *title)
{
    if (rank == 0) printf("\n# OSU MPI%s Test (mpibed's stand-in)\n", title);
}

/* `headings` ends with NULL. */
static void print_headings(int has_size, const char *const *headings)
{
    if (rank != 0) return;
    if (has_size) printf("# Datatype: %s.\n%-10s", TYPES[options.type], "# Size");
    else printf("# %s", *headings++);
    for (; *headings; headings++) printf("%20s", *headings);
    printf("%s\n", options.validate ? "          Validation" : "");
    fflush(stdout);
}

static void print_size(long size)
{
    if (rank == 0) printf("%-10ld", size);
}

static void print_figure(double figure)
{
    if (rank == 0) printf("%20.2f", figure);
}

/* Finish a row. With -c, end the program if any rank has seen wrong data. */
static void end_row(long size, int wrong)
{
    int anywhere = 0;
    if (options.validate) MPI_Allreduce(&wrong, &anywhere, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
    if (rank == 0) {
        if (options.validate) printf("%20s", wrong || anywhere ? "Fail" : "Pass");
        printf("\n");
        if (wrong || anywhere)
            printf("DATA VALIDATION ERROR: %s exited with status 1 on message size %ld.\n", program, size);
        fflush(stdout);
    }
    if (anywhere) leave(1);
    /* The reduction above may be the very thing that is broken. */
    if (wrong) MPI_Abort(MPI_COMM_WORLD, 1);
}

/* The result is on rank 0. */
static double over_ranks(double own, MPI_Op op)
{
    double result = 0;
    MPI_Reduce(&own, &result, 1, MPI_DOUBLE, op, 0, MPI_COMM_WORLD);
    return result;
}
