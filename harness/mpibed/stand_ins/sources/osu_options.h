/* The command line of mpibed's stand-ins for the OSU benchmarks. */
#include <getopt.h>
#include <limits.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum type { CHAR, INT, FLOAT };
enum flavor { CREATE, ALLOCATE, DYNAMIC };
enum sync { PSCW, FENCE, LOCK, FLUSH, FLUSH_LOCAL, LOCK_ALL };
static const char *const TYPES[] = {"MPI_CHAR", "MPI_INT", "MPI_FLOAT", NULL};
static const char *const FLAVORS[] = {"create", "allocate", "dynamic", NULL};
static const char *const SYNCS[] = {"pscw", "fence", "lock", "flush", "flush_local", "lock_all", NULL};
enum { ROTATE = -1, UNSET = -1 };

static const char *program;
static int rank, ranks;
static struct {
    long least, most, memory;
    int iterations, warmup, window, tests, root, validate, full, in_place;
    int type, flavor, sync;
} options = {
    .least = 1, .most = 1 << 22, .memory = 1 << 29, .iterations = UNSET, .warmup = UNSET, .window = 64,
    .flavor = ALLOCATE, .sync = FLUSH,
};

static const char HELP[] =
    "  -m, --message-size [MIN:]MAX  bytes in a message; the size doubles from row to row\n"
    "  -i, --iterations N            timed rounds for each size\n"
    "  -x, --warmup N                rounds before those\n"
    "  -c, --validation              check the data that arrives\n"
    "  -T, --type TYPE               mpi_char, mpi_int or mpi_float\n"
    "  -M, --mem-limit BYTES         the most that a buffer may take\n"
    "  -W, --window-size N           bandwidth: messages under way at once\n"
    "  -f, --full                    collectives: more columns\n"
    "  -l, --in-place                collectives: use MPI_IN_PLACE\n"
    "  -k, --root-rank ROOT          collectives: fixed:N or rotate\n"
    "  -t, --num_test_calls N        nonblocking collectives: calls of MPI_Test in a round\n"
    "  -w, --win-options FLAVOR      one-sided: create, allocate or dynamic\n"
    "  -s, --sync-option SYNC        one-sided: pscw, fence, lock, flush, flush_local or lock_all\n";

static const struct option LONG_OPTIONS[] = {
    {"message-size", 1, NULL, 'm'}, {"iterations", 1, NULL, 'i'},  {"warmup", 1, NULL, 'x'},
    {"validation", 2, NULL, 'c'},   {"type", 1, NULL, 'T'},        {"mem-limit", 1, NULL, 'M'},
    {"window-size", 1, NULL, 'W'},  {"full", 0, NULL, 'f'},        {"in-place", 0, NULL, 'l'},
    {"root-rank", 1, NULL, 'k'},    {"num_test_calls", 1, NULL, 't'}, {"win-options", 1, NULL, 'w'},
    {"sync-option", 1, NULL, 's'},  {"help", 0, NULL, 'h'},        {"version", 0, NULL, 'v'},
    {NULL, 0, NULL, 0},
};

/* Every rank must call it. */
static void leave(int status)
{
    fflush(stdout);
    MPI_Finalize();
    exit(status);
}

/* mpibed knows these words, and gives no verdict on such a run. */
static void refuse(const char *what, const char *word)
{
    if (rank == 0) fprintf(stderr, "%s: this stand-in lacks %s '%s'. -h lists what it has\n", program, what, word);
    leave(2);
}

static long number(const char *text, long least, long most)
{
    char *end;
    long value = strtol(text, &end, 10);
    if (end == text || *end || value < least || value > most) refuse("the value", text);
    return value;
}

static int one_of(const char *const *names, const char *text)
{
    int index = 0;
    while (names[index] && strcasecmp(names[index], text) != 0) index++;
    if (!names[index]) refuse("the value", text);
    return index;
}

static void read_sizes(const char *text)
{
    char least[32];
    const char *colon = strchr(text, ':'), *most = colon ? colon + 1 : text;
    if (colon && colon > text) {
        snprintf(least, sizeof least, "%.*s", (int)(colon - text), text);
        options.least = number(least, 0, INT_MAX);
    }
    if (*most) options.most = number(most, 0, INT_MAX);
    else if (options.most < options.least) options.most = options.least;
    if (options.most < options.least) refuse("the range", text);
}

static int read_root(const char *text)
{
    if (strcmp(text, "rotate") == 0) return ROTATE;
    if (strncmp(text, "fixed:", 6) != 0) refuse("the value", text);
    return number(text + 6, 0, ranks - 1);
}

static void read_options(int argc, char **argv)
{
    opterr = 0;
    for (int flag; (flag = getopt_long(argc, argv, ":m:i:x:cT:M:W:flk:t:w:s:hv", LONG_OPTIONS, NULL)) != -1;) {
        switch (flag) {
        case 'm': read_sizes(optarg); break;
        case 'i': options.iterations = number(optarg, 1, INT_MAX / 2); break;
        case 'x': options.warmup = number(optarg, 0, INT_MAX / 2); break;
        case 'c': options.validate = 1; break;
        case 'T': options.type = one_of(TYPES, optarg); break;
        case 'M': options.memory = number(optarg, 1, LONG_MAX); break;
        case 'W': options.window = number(optarg, 1, 1 << 20); break;
        case 'f': options.full = 1; break;
        case 'l': options.in_place = 1; break;
        case 'k': options.root = read_root(optarg); break;
        case 't': options.tests = number(optarg, 0, INT_MAX / 2); break;
        case 'w': options.flavor = one_of(FLAVORS, optarg); break;
        case 's': options.sync = one_of(SYNCS, optarg); break;
        case 'h':
        case 'v':
            if (rank == 0) printf("%s: mpibed's stand-in for the OSU benchmark\n%s", program, flag == 'h' ? HELP : "");
            leave(0);
            break;
        case ':': refuse("a value for", argv[optind - 1]); break;
        default: refuse("the option", optopt ? (char[]){'-', optopt, 0} : argv[optind - 1]);
        }
    }
    /* The other arguments say where the buffers are, and H is the host. */
    for (; optind < argc; optind++)
        if (strcmp(argv[optind], "H") != 0) refuse("buffers of the kind", argv[optind]);
}
