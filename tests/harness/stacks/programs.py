"""A program that fails in the way that its argument names, and helpers to run it."""

from mpibed.results.stacks import describe
from tests.harness.support import run_of

FAILING = """\
#include <assert.h>
#include <mpi.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#define ASKED(word) (strcmp(how, word) == 0)
int *volatile nowhere;
static sigjmp_buf back;
static void boom(void) { *nowhere = 1; } // boom
int deep(int n) { volatile char pad[999]; pad[0] = n; return deep(n + 1) + pad[0]; }
void *worker(void *how) { if (ASKED("thread-overflow")) deep(0); boom(); return 0; }
void recover(int number) { siglongjmp(back, 1); }
void fill(char *data, int count) { while (count--) data[count] = 1; } // fill
int main(int argc, char **argv) {
    int rank, value;
    char *how = argv[1];
    pthread_t thread;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    printf("out %d\\n", rank); fprintf(stderr, "err %d\\n", rank); fflush(stdout);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0) {
        if (ASKED("segv")) boom(); // segv
        if (ASKED("overflow")) deep(0);
        if (ASKED("abort")) assert(rank); // abort
        if (ASKED("null")) ((void (*)(void))nowhere)(); // null
        if (ASKED("alarm")) { alarm(1); pause(); } // alarm
        if (ASKED("hang")) pause(); // pause
        if (ASKED("heap")) fill(malloc(8), 9); // heap
        if (ASKED("leak")) fill(malloc(8), 8);
        if (ASKED("recover")) { signal(SIGSEGV, recover); if (!sigsetjmp(back, 1)) boom(); }
        if (!strncmp(how, "thread", 6)) { pthread_create(&thread, 0, worker, how); pthread_join(thread, 0); }
    }
    if (ASKED("hang") || ASKED("deadlock"))
        MPI_Recv(&value, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE); // receive
    MPI_Barrier(MPI_COMM_WORLD);
    return MPI_Finalize();
}
"""


def line(mark):
    """Return `p.c:N` for the line of the program that ends with a comment."""
    number = next(n for n, text in enumerate(FAILING.splitlines(), 1) if text.endswith(f"// {mark}"))
    return f"p.c:{number}"


def run_failing(tmp_path, script, keys="", **options):
    """Compile the program as a reporter would, with no -g, and run a script."""
    (tmp_path / "p.c").write_text(FAILING)
    keys += "" if "timeout" in keys else "\ntimeout: 120"
    return run_of(f"copy: [p.c]\nrun: |\n  mpicc p.c -o p -pthread; {script}\n{keys}", tmp_path, **options)


def own_lines(stack):
    return [f"{frame.function} {frame.file}:{frame.line}" for frame in stack.frames if frame.own]


def shown(run):
    return f"{run.reason}\n{describe(run.stacks, run.stack_notes)}\n{run.stderr}"
