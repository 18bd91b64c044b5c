/* mpibed's stand-ins for the point-to-point OSU benchmarks. Each rank of the first half has a peer in the second. */
#include "osu.h"

enum { DATA_TAG = 1, ANSWER_TAG = 2 };

static char *out, *in;
static int peer, leads;
static MPI_Request *requests;

static void ping_pong(int count)
{
    if (leads) MPI_Send(out, count, datatype(), peer, DATA_TAG, MPI_COMM_WORLD);
    MPI_Recv(in, count, datatype(), peer, DATA_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (!leads) MPI_Send(out, count, datatype(), peer, DATA_TAG, MPI_COMM_WORLD);
}

/* Messages share one buffer, unless they are to be checked. */
static char *slot(int index, int count) { return in + (options.validate ? (size_t)index * count * item_size() : 0); }

static void burst(int count, int sends, int receives)
{
    int started = 0;
    for (int index = 0; receives && index < options.window; index++)
        MPI_Irecv(slot(index, count), count, datatype(), peer, DATA_TAG, MPI_COMM_WORLD, &requests[started++]);
    for (int index = 0; sends && index < options.window; index++)
        MPI_Isend(out, count, datatype(), peer, DATA_TAG, MPI_COMM_WORLD, &requests[started++]);
    MPI_Waitall(started, requests, MPI_STATUSES_IGNORE);
}

static void one_way(int count)
{
    char answer = 0;
    burst(count, leads, !leads);
    if (leads) MPI_Recv(&answer, 1, MPI_CHAR, peer, ANSWER_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    else MPI_Send(&answer, 1, MPI_CHAR, peer, ANSWER_TAG, MPI_COMM_WORLD);
}

static void both_ways(int count) { burst(count, 1, 1); }

static const struct benchmark {
    const char *name, *title;
    void (*round)(int count);
    int many_pairs;
    const char *headings[3];
} BENCHMARKS[] = {
    {"osu_latency", " Latency", ping_pong, 0, {"Avg Latency(us)"}},
    {"osu_multi_lat", " Multi Latency", ping_pong, 1, {"Avg Latency(us)"}},
    {"osu_bw", " Bandwidth", one_way, 0, {"Bandwidth (MB/s)"}},
    {"osu_bibw", " Bi-Directional Bandwidth", both_ways, 0, {"Bandwidth (MB/s)"}},
    {"osu_mbw_mr", " Multiple Bandwidth / Message Rate", one_way, 1, {"MB/s", "Messages/s"}},
};

static void measure(const struct benchmark *benchmark, long size)
{
    int count = size / item_size(), is_latency = benchmark->round == ping_pong, wrong = 0;
    int arrivals = is_latency ? 1 : benchmark->round == one_way && leads ? 0 : options.window;
    struct rounds rounds = rounds_for(size, is_latency ? 500 : 20);
    double seconds = 0;

    MPI_Barrier(MPI_COMM_WORLD);
    for (int round = 0; round < rounds.warmup + rounds.timed; round++) {
        if (options.validate) fill(out, count, rank + round + size);
        double began = MPI_Wtime();
        benchmark->round(count);
        if (round >= rounds.warmup) seconds += MPI_Wtime() - began;
        for (int index = 0; options.validate && index < arrivals; index++)
            wrong |= differs(slot(index, count), count, peer + round + size);
    }
    if (benchmark->many_pairs) seconds = over_ranks(seconds, MPI_SUM) / ranks;
    double senders = benchmark->round == both_ways ? ranks : ranks / 2;
    double rate = senders * options.window * rounds.timed / seconds;
    print_size(size);
    print_figure(is_latency ? seconds * 1e6 / (2.0 * rounds.timed) : rate * size / 1e6);
    if (benchmark->headings[1]) print_figure(rate);
    end_row(size, wrong);
}

int main(int argc, char **argv)
{
    const struct benchmark *benchmark = NULL;

    start(&argc, &argv);
    for (int index = 0; index < COUNT_OF(BENCHMARKS); index++)
        if (strcmp(program, BENCHMARKS[index].name) == 0) benchmark = &BENCHMARKS[index];
    if (!benchmark) refuse("the benchmark", program);
    read_options(argc, argv);
    if (benchmark->many_pairs) require_ranks(ranks % 2 == 0, "an even number of");
    else require_ranks(ranks == 2, "exactly two");

    leads = rank < ranks / 2;
    peer = (rank + ranks / 2) % ranks;
    int slots = options.validate && benchmark->round != ping_pong ? options.window : 1;
    limit_sizes(slots);
    out = allocate(options.most);
    in = allocate(options.most * slots);
    requests = (MPI_Request *)allocate(2 * options.window * sizeof *requests);
    print_title(benchmark->title);
    print_headings(1, benchmark->headings);
    for (long size = first_size(); size <= options.most; size = next_size(size)) measure(benchmark, size);
    leave(0);
}
