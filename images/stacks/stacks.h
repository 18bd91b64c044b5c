/* stacks.so records the stack of a process that a signal ends, or that the harness asks at a hang.
 *
 * signals.c takes the signals unseen by the program, threads.c serves its threads, snapshot.c writes the
 * record, and core.c makes core files. All files go under $MPIBED_STACKS, which running/stacks reads. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#include "rank.h"

#define EXPORT __attribute__((visibility("default")))
#define NEXT(function) \
    ({ static __typeof__(function) *found; found ? found : (found = dlsym(RTLD_NEXT, #function)); })

enum {
    ASKING = SIGSTKFLT, /* Linux never sends this signal, and programs do not use it */
    MOST_THREADS = 128,
};

struct thread {
    pid_t id;
    pthread_t handle;
    ucontext_t *context; /* where a signal interrupted it */
};

/* Why a stack is recorded. */
struct event {
    const char *kind; /* "fatal", "handled" (by the program), "survived" (that), "asked" or "sanitizer" */
    siginfo_t *signal;
    bool dumps_core;
    pid_t pid, parent;
    long long when;
    struct thread thread;
};

extern char directory[PATH_MAX / 2];
extern long long started;

long long nanoseconds(void);
int open_in_directory(const char *name, int flags);
int kernel_sigaction(int number, const struct sigaction *action, struct sigaction *old);
void send_again(siginfo_t *signal);

extern struct thread others[MOST_THREADS];
void add_signal_stack(void);
bool is_gathering(void);
void gather_threads(int milliseconds);
void park(ucontext_t *context) __attribute__((noreturn));

bool has_mpi(void);
void record_survival(void);
void record_report(const char *report);
/* These return true in a copy of the process, which must then return from the handler and so dump core. */
bool record_stacks(struct event *event);
bool fork_for_core(const struct event *event);
