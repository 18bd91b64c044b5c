/* mpibed's stand-ins for the OSU benchmarks of collectives, blocking (osu_bcast) and nonblocking (osu_ibcast). */
#include "osu.h"

enum operation {
    ALLGATHER, ALLGATHERV, ALLREDUCE, ALLTOALL, ALLTOALLV, ALLTOALLW, BARRIER, BCAST,
    GATHER, GATHERV, REDUCE, REDUCE_SCATTER, REDUCE_SCATTER_BLOCK, SCATTER, SCATTERV,
};
/* Who has something to send, or gets something. */
enum who { NOBODY, ROOT, ALL };

static const struct benchmark {
    const char *name, *title;
    enum who senders, receivers;
    int personal; /* a sender has another block for each receiver */
    int sums;
} BENCHMARKS[] = {
    [ALLGATHER] = {"allgather", "Allgather", ALL, ALL, 0, 0},
    [ALLGATHERV] = {"allgatherv", "Allgatherv", ALL, ALL, 0, 0},
    [ALLREDUCE] = {"allreduce", "Allreduce", ALL, ALL, 0, 1},
    [ALLTOALL] = {"alltoall", "All-to-All Personalized Exchange", ALL, ALL, 1, 0},
    [ALLTOALLV] = {"alltoallv", "All-to-Allv Personalized Exchange", ALL, ALL, 1, 0},
    [ALLTOALLW] = {"alltoallw", "All-to-Allw Personalized Exchange", ALL, ALL, 1, 0},
    [BARRIER] = {"barrier", "Barrier", NOBODY, NOBODY, 0, 0},
    [BCAST] = {"bcast", "Broadcast", ROOT, ALL, 0, 0},
    [GATHER] = {"gather", "Gather", ALL, ROOT, 0, 0},
    [GATHERV] = {"gatherv", "Gatherv", ALL, ROOT, 0, 0},
    [REDUCE] = {"reduce", "Reduce", ALL, ROOT, 0, 1},
    [REDUCE_SCATTER] = {"reduce_scatter", "Reduce_scatter", ALL, ALL, 1, 1},
    [REDUCE_SCATTER_BLOCK] = {"reduce_scatter_block", "Reduce_scatter_block", ALL, ALL, 1, 1},
    [SCATTER] = {"scatter", "Scatter", ROOT, ALL, 1, 0},
    [SCATTERV] = {"scatterv", "Scatterv", ROOT, ALL, 1, 0},
}, *benchmark;

static int nonblocking, root;
static char *out, *in;
/* The block of each rank: its items, and where it begins in items and in bytes. */
static int *counts, *starts, *offsets;
static MPI_Datatype *types;
static MPI_Request request;

static int takes_part(enum who who) { return who == ALL || (who == ROOT && rank == root); }

static int sends_in_place(void) { return options.in_place && benchmark->senders == ALL && takes_part(benchmark->receivers); }
static int receives_in_place(void) { return options.in_place && benchmark->personal && benchmark->senders == ROOT && rank == root; }

/* A reduce_scatter divides the size among the ranks. Elsewhere it is the size of each block. */
static void lay_out(long size)
{
    enum operation operation = benchmark - BENCHMARKS;
    int items = size / item_size();
    for (int peer = 0, start = 0; peer < ranks; start += counts[peer++]) {
        counts[peer] = items;
        if (operation == REDUCE_SCATTER) counts[peer] = items / ranks + (peer < items % ranks);
        if (operation == REDUCE_SCATTER_BLOCK) counts[peer] = (items + ranks - 1) / ranks;
        int has_blocks = benchmark->personal || (benchmark->senders == ALL && !benchmark->sums);
        starts[peer] = start = has_blocks ? start : 0;
        offsets[peer] = start * item_size();
        types[peer] = datatype();
    }
}

#define CALL(blocking, started, ...) (nonblocking ? started(__VA_ARGS__, &request) : blocking(__VA_ARGS__))

static int call(void)
{
    void *send = sends_in_place() ? MPI_IN_PLACE : out, *recv = receives_in_place() ? MPI_IN_PLACE : in;
    MPI_Datatype type = benchmark->sums ? number_type() : datatype();
    MPI_Comm comm = MPI_COMM_WORLD;
    int count = counts[rank];

    switch ((enum operation)(benchmark - BENCHMARKS)) {
    case ALLGATHER: return CALL(MPI_Allgather, MPI_Iallgather, send, count, type, recv, count, type, comm);
    case ALLGATHERV: return CALL(MPI_Allgatherv, MPI_Iallgatherv, send, count, type, recv, counts, starts, type, comm);
    case ALLREDUCE: return CALL(MPI_Allreduce, MPI_Iallreduce, send, recv, count, type, MPI_SUM, comm);
    case ALLTOALL: return CALL(MPI_Alltoall, MPI_Ialltoall, send, count, type, recv, count, type, comm);
    case ALLTOALLV:
        return CALL(MPI_Alltoallv, MPI_Ialltoallv, send, counts, starts, type, recv, counts, starts, type, comm);
    case ALLTOALLW:
        return CALL(MPI_Alltoallw, MPI_Ialltoallw, send, counts, offsets, types, recv, counts, offsets, types, comm);
    case BARRIER: return CALL(MPI_Barrier, MPI_Ibarrier, comm);
    case BCAST: return CALL(MPI_Bcast, MPI_Ibcast, rank == root ? out : in, count, type, root, comm);
    case GATHER: return CALL(MPI_Gather, MPI_Igather, send, count, type, recv, count, type, root, comm);
    case GATHERV: return CALL(MPI_Gatherv, MPI_Igatherv, send, count, type, recv, counts, starts, type, root, comm);
    case REDUCE: return CALL(MPI_Reduce, MPI_Ireduce, send, recv, count, type, MPI_SUM, root, comm);
    case REDUCE_SCATTER: return CALL(MPI_Reduce_scatter, MPI_Ireduce_scatter, send, recv, counts, type, MPI_SUM, comm);
    case REDUCE_SCATTER_BLOCK:
        return CALL(MPI_Reduce_scatter_block, MPI_Ireduce_scatter_block, send, recv, count, type, MPI_SUM, comm);
    case SCATTER: return CALL(MPI_Scatter, MPI_Iscatter, send, count, type, recv, count, type, root, comm);
    case SCATTERV:
        return CALL(MPI_Scatterv, MPI_Iscatterv, send, counts, starts, type, recv, count, type, root, comm);
    }
    return MPI_ERR_OTHER;
}

static long seed(int sender, int receiver, long round) { return 3L * sender + 17L * benchmark->personal * receiver + round; }

static void fill_blocks(long round)
{
    char *data = sends_in_place() ? in : out;
    if (!takes_part(benchmark->senders)) return;
    if (benchmark->personal)
        for (int peer = 0; peer < ranks; peer++) fill(data + offsets[peer], counts[peer], seed(rank, peer, round));
    else
        fill(sends_in_place() ? in + offsets[rank] : out, counts[rank], seed(rank, 0, round));
}

static int result_differs(long round)
{
    int wrong = 0, count = counts[rank];
    if (!takes_part(benchmark->receivers)) return 0;
    if (benchmark->senders == ROOT) {
        int has_copy = rank != root || (benchmark->personal && !options.in_place);
        return differs(has_copy ? in : out + offsets[rank], count, seed(root, rank, round));
    }
    for (int peer = 0; !benchmark->sums && peer < ranks; peer++)
        wrong |= differs(in + offsets[peer], count, seed(peer, rank, round));
    for (int index = 0; benchmark->sums && index < count; index++) {
        long sum = 0;
        for (int peer = 0; peer < ranks; peer++) sum += pattern(seed(peer, rank, round), index);
        wrong |= !item_is(in, index, sum);
    }
    return wrong;
}

/* Seconds for each part of a round. */
struct times {
    double whole, starting, computing, testing, waiting;
};

/* Keep the processor busy for `seconds`, with the calls of MPI_Test spread over that time. */
static void compute(double seconds, struct times *times)
{
    for (int part = 0, done; part <= options.tests; part++) {
        double began = MPI_Wtime(), now;
        do now = MPI_Wtime();
        while (now - began < seconds / (options.tests + 1));
        times->computing += now - began;
        if (part == options.tests) break;
        MPI_Test(&request, &done, MPI_STATUS_IGNORE);
        times->testing += MPI_Wtime() - now;
    }
}

/* Give this rank's sums over the timed rounds. A nonblocking collective is overlapped with `work` seconds. */
static struct times run(long size, struct rounds rounds, double work, int *wrong)
{
    struct times times = {0};
    MPI_Barrier(MPI_COMM_WORLD);
    for (int round = 0; round < rounds.warmup + rounds.timed; round++) {
        if (round == rounds.warmup) times = (struct times){0};
        root = options.root == ROTATE ? round % ranks : options.root;
        if (options.validate) fill_blocks(round + size);
        double began = MPI_Wtime();
        call();
        if (nonblocking) {
            times.starting += MPI_Wtime() - began;
            if (work > 0) compute(work, &times);
            double waited = MPI_Wtime();
            MPI_Wait(&request, MPI_STATUS_IGNORE);
            times.waiting += MPI_Wtime() - waited;
        }
        times.whole += MPI_Wtime() - began;
        if (options.validate) *wrong |= result_differs(round + size);
        if (benchmark->senders != NOBODY) MPI_Barrier(MPI_COMM_WORLD);
    }
    return times;
}

static void measure(long size)
{
    struct rounds rounds = rounds_for(size, nonblocking ? 20 : 50);
    double figures[7], scale = 1e6 / rounds.timed;
    int columns = 0, wrong = 0;

    lay_out(size);
    double alone = run(size, rounds, 0, &wrong).whole, mean = over_ranks(alone, MPI_SUM) / ranks;
    if (nonblocking) {
        struct times times = run(size, rounds, alone / rounds.timed, &wrong);
        double parts[] = {times.whole, times.computing, times.starting, times.testing, times.waiting};
        for (; columns < (options.full ? 5 : 2); columns++)
            figures[columns] = over_ranks(parts[columns], MPI_SUM) / ranks * scale;
        double hidden = 1 - (figures[0] - figures[1]) / (mean * scale);
        figures[columns++] = mean * scale;
        figures[columns++] = hidden > 0 ? 100 * hidden : 0;
    } else {
        figures[columns++] = mean * scale;
        if (options.full) figures[columns++] = over_ranks(alone, MPI_MIN) * scale;
        if (options.full) figures[columns++] = over_ranks(alone, MPI_MAX) * scale;
    }
    if (benchmark->senders != NOBODY) print_size(size);
    for (int column = 0; column < columns; column++) print_figure(figures[column]);
    if (options.full && !nonblocking && rank == 0) printf("%20d", rounds.timed);
    end_row(size, wrong);
}

static const char *const HEADINGS[2][2][8] = {
    {{"Avg Latency(us)"}, {"Avg Latency(us)", "Min Latency(us)", "Max Latency(us)", "Iterations"}},
    {{"Overall(us)", "Compute(us)", "Pure Comm.(us)", "Overlap(%)"},
     {"Overall(us)", "Compute(us)", "Coll. Init(us)", "MPI_Test(us)", "MPI_Wait(us)", "Pure Comm.(us)", "Overlap(%)"}},
};

int main(int argc, char **argv)
{
    char text[80];

    start(&argc, &argv);
    nonblocking = strncmp(program, "osu_i", 5) == 0;
    for (int index = 0; index < COUNT_OF(BENCHMARKS); index++) {
        snprintf(text, sizeof text, "osu_%s%s", nonblocking ? "i" : "", BENCHMARKS[index].name);
        if (strcmp(program, text) == 0) benchmark = &BENCHMARKS[index];
    }
    if (!benchmark) refuse("the benchmark", program);
    options.most = 1 << 20;
    options.type = benchmark->sums ? INT : CHAR;
    read_options(argc, argv);
    require_ranks(ranks > 1, "at least two");

    int blocks = benchmark->sums || benchmark == &BENCHMARKS[BCAST] ? 1 : ranks;
    if (benchmark->senders == NOBODY) options.least = options.most = 0;
    limit_sizes(blocks);
    size_t bytes = options.most * blocks + ranks * item_size(); /* reduce_scatter_block rounds its blocks up */
    out = allocate(bytes);
    in = allocate(bytes);
    counts = (int *)allocate(ranks * sizeof(int));
    starts = (int *)allocate(ranks * sizeof(int));
    offsets = (int *)allocate(ranks * sizeof(int));
    types = (MPI_Datatype *)allocate(ranks * sizeof *types);

    snprintf(text, sizeof text, " %s%s Latency", nonblocking ? "Non-blocking " : "", benchmark->title);
    print_title(text);
    print_headings(benchmark->senders != NOBODY, HEADINGS[nonblocking][options.full]);
    for (long size = first_size(); size <= options.most; size = next_size(size)) measure(size);
    leave(0);
}
