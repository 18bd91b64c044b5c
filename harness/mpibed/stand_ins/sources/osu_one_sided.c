/* mpibed's stand-ins for the one-sided OSU benchmarks. Rank 0 is the origin; in osu_put_bibw both ranks are. */
#include "osu.h"

enum operation { PUT, GET, ACCUMULATE, GET_ACCUMULATE, FETCH_AND_OP, COMPARE_AND_SWAP };
enum kind { LATENCY, BANDWIDTH, BOTH_WAYS };
enum { WINDOW_BYTES = 1 << 24 }; /* longer bursts use the window's slots again, as shared memory may be scarce */

static const struct benchmark {
    const char *name, *title;
    enum operation operation;
    enum kind kind;
} BENCHMARKS[] = {
    {"osu_put_latency", "_Put Latency", PUT, LATENCY},
    {"osu_put_bw", "_Put Bandwidth", PUT, BANDWIDTH},
    {"osu_put_bibw", "_Put Bi-directional Bandwidth", PUT, BOTH_WAYS},
    {"osu_get_latency", "_Get latency", GET, LATENCY},
    {"osu_get_bw", "_Get Bandwidth", GET, BANDWIDTH},
    {"osu_acc_latency", "_Accumulate latency", ACCUMULATE, LATENCY},
    {"osu_get_acc_latency", "_Get_accumulate latency", GET_ACCUMULATE, LATENCY},
    {"osu_fop_latency", "_Fetch_and_op latency", FETCH_AND_OP, LATENCY},
    {"osu_cas_latency", "_Compare_and_swap latency", COMPARE_AND_SWAP, LATENCY},
}, *benchmark;

static const char *const FLAVOR_CALLS[] = {"MPI_Win_create", "MPI_Win_allocate", "MPI_Win_create_dynamic"};
static const char *const SYNC_CALLS[] = {
    "MPI_Win_post/start/complete/wait", "MPI_Win_fence", "MPI_Win_lock/unlock",
    "MPI_Win_flush", "MPI_Win_flush_local", "MPI_Win_lock_all/unlock_all",
};

static int peer, is_origin, is_target, burst, slots;
static char *out, *in, *compared, *memory;
static MPI_Aint base; /* where the peer's memory begins in the window */
static MPI_Win window;
static MPI_Group peer_group;

static void open_window(size_t bytes)
{
    if (options.flavor == ALLOCATE) {
        MPI_Win_allocate(bytes, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &memory, &window);
        return;
    }
    memory = allocate(bytes);
    if (options.flavor == CREATE) {
        MPI_Win_create(memory, bytes, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
        return;
    }
    MPI_Aint own;
    MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    MPI_Win_attach(window, memory, bytes);
    MPI_Get_address(memory, &own);
    MPI_Sendrecv(&own, 1, MPI_AINT, peer, 0, &base, 1, MPI_AINT, peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void close_window(void)
{
    if (options.flavor == DYNAMIC) MPI_Win_detach(window, memory);
    MPI_Win_free(&window);
    if (options.flavor != ALLOCATE) free(memory);
}

static void issue(int count, size_t offset)
{
    MPI_Datatype type = benchmark->operation <= GET ? datatype() : number_type();
    MPI_Aint at = base + offset;
    switch (benchmark->operation) {
    case PUT: MPI_Put(out, count, type, peer, at, count, type, window); break;
    case GET: MPI_Get(in + offset, count, type, peer, at, count, type, window); break;
    case ACCUMULATE: MPI_Accumulate(out, count, type, peer, at, count, type, MPI_SUM, window); break;
    case GET_ACCUMULATE:
        MPI_Get_accumulate(out, count, type, in, count, type, peer, at, count, type, MPI_SUM, window);
        break;
    case FETCH_AND_OP: MPI_Fetch_and_op(out, in, type, peer, at, MPI_SUM, window); break;
    case COMPARE_AND_SWAP: MPI_Compare_and_swap(out, compared, in, type, peer, at, window); break;
    }
}

static void one_round(int count)
{
    int sync = options.sync;
    if (sync == FENCE) MPI_Win_fence(0, window);
    if (sync == PSCW && is_target) MPI_Win_post(peer_group, 0, window);
    if (is_origin) {
        if (sync == PSCW) MPI_Win_start(peer_group, 0, window);
        if (sync == LOCK) MPI_Win_lock(MPI_LOCK_SHARED, peer, 0, window);
        if (sync == LOCK_ALL) MPI_Win_lock_all(0, window);
        for (int index = 0; index < burst; index++) issue(count, (size_t)(index % slots) * count * item_size());
        if (sync == PSCW) MPI_Win_complete(window);
        if (sync == LOCK) MPI_Win_unlock(peer, window);
        if (sync == LOCK_ALL) MPI_Win_unlock_all(window);
        if (sync == FLUSH) MPI_Win_flush(peer, window);
        if (sync == FLUSH_LOCAL) MPI_Win_flush_local(peer, window);
    }
    if (sync == PSCW && is_target) MPI_Win_wait(window);
    if (sync == FENCE) MPI_Win_fence(0, window);
}

/* Give the seconds that the timed rounds took. The two kinds of flush need an epoch around them. */
static double run(int count, struct rounds rounds)
{
    int holds_lock = is_origin && (options.sync == FLUSH || options.sync == FLUSH_LOCAL);
    MPI_Barrier(MPI_COMM_WORLD);
    if (holds_lock) MPI_Win_lock(MPI_LOCK_SHARED, peer, 0, window);
    for (int round = 0; round < rounds.warmup; round++) one_round(count);
    double began = MPI_Wtime();
    for (int round = 0; round < rounds.timed; round++) one_round(count);
    double seconds = MPI_Wtime() - began;
    if (holds_lock) MPI_Win_unlock(peer, window);
    MPI_Barrier(MPI_COMM_WORLD);
    return seconds;
}

/* A rank may touch its own window only inside an epoch. */
static void own_memory(int begin)
{
    if (options.sync == FENCE || options.sync == PSCW) MPI_Win_fence(begin ? 0 : MPI_MODE_NOSUCCEED, window);
    else if (begin) MPI_Win_lock(MPI_LOCK_EXCLUSIVE, rank, 0, window);
    else MPI_Win_unlock(rank, window);
}

/* Run one more round on known data, and say whether the result is wrong. */
static int round_differs(int count)
{
    enum { OLD = 1, NEW = 40 };
    enum operation operation = benchmark->operation;
    size_t bytes = (size_t)count * item_size();
    int wrong = 0;

    fill(out, count, NEW);
    fill(compared, 1, OLD);
    memset(in, 0, slots * bytes);
    own_memory(1);
    for (int slot = 0; slot < slots; slot++) fill(memory + slot * bytes, count, OLD);
    own_memory(0);
    run(count, (struct rounds){0, 1});
    own_memory(1);
    for (int slot = 0; slot < slots; slot++) {
        if (is_origin && operation != PUT && operation != ACCUMULATE) wrong |= differs(in + slot * bytes, count, OLD);
        for (int index = 0; is_target && index < count; index++) {
            int old = pattern(OLD, index), new = pattern(NEW, index);
            int wanted = operation == GET ? old : operation == PUT || operation == COMPARE_AND_SWAP ? new : old + new;
            wrong |= !item_is(memory + slot * bytes, index, wanted);
        }
    }
    own_memory(0);
    return wrong;
}

static void measure(long size)
{
    struct rounds rounds = rounds_for(size, benchmark->kind == LATENCY ? 200 : 10);
    int count = size / item_size();
    slots = size * burst <= WINDOW_BYTES ? burst : size < WINDOW_BYTES ? WINDOW_BYTES / size : 1;
    in = allocate(size * slots);
    open_window(size ? size * slots : 1);
    double seconds = run(count, rounds) / rounds.timed;
    int wrong = options.validate && round_differs(count);
    close_window();
    free(in);
    print_size(size);
    if (benchmark->kind == LATENCY) print_figure(seconds * 1e6);
    else print_figure((benchmark->kind == BOTH_WAYS ? 2 : 1) * size * burst / seconds / 1e6);
    end_row(size, wrong);
}

int main(int argc, char **argv)
{
    MPI_Group world;

    start(&argc, &argv);
    for (int index = 0; index < COUNT_OF(BENCHMARKS); index++)
        if (strcmp(program, BENCHMARKS[index].name) == 0) benchmark = &BENCHMARKS[index];
    if (!benchmark) refuse("the benchmark", program);
    if (benchmark->kind == BOTH_WAYS) options.sync = PSCW;
    read_options(argc, argv);
    if (benchmark->operation == COMPARE_AND_SWAP && options.type == FLOAT) refuse("the type", "mpi_float");
    require_ranks(ranks == 2, "exactly two");

    peer = 1 - rank;
    is_origin = rank == 0 || benchmark->kind == BOTH_WAYS;
    is_target = rank == 1 || benchmark->kind == BOTH_WAYS;
    burst = benchmark->kind == LATENCY ? 1 : options.window;
    if (benchmark->operation >= FETCH_AND_OP) options.least = options.most = item_size();
    limit_sizes(1);
    out = allocate(options.most);
    compared = allocate(item_size());
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    MPI_Group_incl(world, 1, &peer, &peer_group);

    print_title(benchmark->title);
    if (rank == 0)
        printf("# Window creation: %s\n# Synchronization: %s\n", FLAVOR_CALLS[options.flavor], SYNC_CALLS[options.sync]);
    print_headings(1, (const char *[]){benchmark->kind == LATENCY ? "Latency (us)" : "Bandwidth (MB/s)", NULL});
    for (long size = first_size(); size <= options.most; size = next_size(size)) measure(size);
    MPI_Group_free(&peer_group);
    MPI_Group_free(&world);
    leave(0);
}
