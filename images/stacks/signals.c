/* Sees each deadly signal first, and then lets the kernel deliver it again as if this library were not there.
 *
 * Our handlers stand in for what the program has set, and the program reads back its own setting: Open MPI
 * prints its backtrace only if it finds no handler. We never call the program's handler ourselves, so it runs
 * on its own stack, with its own mask, and with no frame of ours in what it prints. */
#include "stacks.h"

#pragma weak __sigaction /* musl has none */
extern int __sigaction(int, const struct sigaction *, struct sigaction *);

#define BIT(name) (1ULL << SIG##name)
#define CRASHES (BIT(SEGV) | BIT(BUS) | BIT(ILL) | BIT(FPE) | BIT(ABRT) | BIT(TRAP) | BIT(SYS))
/* Programs handle these as a matter of course, so they are watched only while they would kill. */
#define ENDINGS (BIT(TERM) | BIT(INT) | BIT(HUP) | BIT(QUIT) | BIT(PIPE) | BIT(ALRM) | BIT(VTALRM) | BIT(USR1) \
                 | BIT(USR2) | BIT(XCPU) | BIT(XFSZ) | 1ULL << ASKING)

enum {
    MOST_HANDLED = 16, /* a garbage collector may handle faults by the million */
    GATHER_WHEN_ASKED = 2000, /* milliseconds */
    GATHER_WHEN_ENDED = 100,  /* the launcher's SIGKILL is not far behind */
    LINGER = 200,
};

char directory[PATH_MAX / 2];
long long started;
static struct sigaction programs_own[32];
static int handled, last_handled; /* a count, and a signal */
static volatile bool is_reporting_itself;

long long nanoseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

/* It uses little stack, since a program's own signal stack may be small. */
int open_in_directory(const char *name, int flags)
{
    int parent = open(directory, O_PATH | O_CLOEXEC), file = openat(parent, name, flags | O_CLOEXEC, 0600);
    close(parent);
    return file;
}

/* UCX wraps sigaction too, and takes each call as the program's wish to have that signal back. */
int kernel_sigaction(int number, const struct sigaction *action, struct sigaction *old)
{
    return __sigaction ? __sigaction(number, action, old) : NEXT(sigaction)(number, action, old);
}

/* The signal is blocked until the handler returns, and so arrives with the registers that it first had. */
void send_again(siginfo_t *signal)
{
    long pid = syscall(SYS_getpid), thread = syscall(SYS_gettid);
    if (syscall(SYS_rt_tgsigqueueinfo, pid, thread, signal->si_signo, signal) != 0)
        syscall(SYS_tgkill, pid, thread, signal->si_signo);
}

static bool is_among(int number, unsigned long long set)
{
    return number > 0 && number < 32 && set >> number & 1;
}

static struct event event_of(const char *kind, siginfo_t *signal, ucontext_t *context)
{
    bool dumps_core = is_among(signal->si_signo, CRASHES);
    struct thread thread = {syscall(SYS_gettid), pthread_self(), context};
    return (struct event){kind, signal, dumps_core, syscall(SYS_getpid), getppid(), nanoseconds(), thread};
}

static bool is_asked(void)
{
    int file = open_in_directory("asked", O_RDONLY);
    return file >= 0 && close(file) == 0;
}

static void on_fatal(int number, siginfo_t *signal, void *context);

static bool is_watched(int number)
{
    struct sigaction action;
    return kernel_sigaction(number, NULL, &action) == 0 && action.sa_sigaction == on_fatal;
}

static void gather(int milliseconds, ucontext_t *context)
{
    if (is_gathering())
        park(context);
    if (is_watched(ASKING))
        gather_threads(milliseconds);
}

/* Stands in for SIG_DFL. It keeps no state, because the child of a vfork sets it in its parent's memory. */
static void on_fatal(int number, siginfo_t *signal, void *context)
{
    static const struct sigaction by_default = {.sa_handler = SIG_DFL};
    struct event event = event_of("fatal", signal, context);
    if (number == ASKING && is_reporting_itself) {
        event.kind = "asked";
        record_stacks(&event);
        return;
    }
    if (number == ASKING && (is_gathering() || is_asked())) {
        event.kind = "asked";
        gather(GATHER_WHEN_ASKED, context);
        record_stacks(&event);
        for (;;) /* the harness is about to kill every process, and until then none may move on */
            pause();
    }
    if (event.dumps_core || rank_number() || has_mpi()) {
        if (number == SIGTERM) /* as at a launcher's time limit, where any thread may be the one that hangs */
            gather(GATHER_WHEN_ENDED, context);
        record_stacks(&event);
    }
    /* Open MPI's daemons sleep between SIGTERM and SIGKILL, but wake when the first rank dies. */
    if (number == SIGTERM && signal->si_pid == event.parent && getenv("PMIX_NAMESPACE") && rank_number())
        nanosleep(&(struct timespec){.tv_nsec = LINGER * 1000000}, NULL);
    kernel_sigaction(number, &by_default, NULL);
    send_again(signal);
}

/* Stands in for the program's handler, once. We are back when the program next sets that signal's action. */
static void on_handled(int number, siginfo_t *signal, void *context)
{
    static const struct sigaction by_default = {.sa_handler = SIG_DFL};
    int saved = errno;
    struct event event = event_of("handled", signal, context);
    last_handled = number;
    bool is_copy = handled++ < MOST_HANDLED && record_stacks(&event);
    kernel_sigaction(number, is_copy ? &by_default : &programs_own[number], NULL);
    send_again(signal);
    errno = saved;
}

static void watch(int number)
{
    struct sigaction now, ours = {.sa_sigaction = on_fatal, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    if (!*directory || !is_among(number, CRASHES | ENDINGS) || kernel_sigaction(number, NULL, &now) != 0)
        return;
    if (now.sa_handler == SIG_IGN || now.sa_sigaction == on_fatal || now.sa_sigaction == on_handled)
        return;
    if (now.sa_handler != SIG_DFL) {
        if (!is_among(number, CRASHES))
            return;
        programs_own[number] = now;
        ours.sa_sigaction = on_handled;
        ours.sa_flags |= now.sa_flags & SA_RESTART;
    }
    sigfillset(&ours.sa_mask);
    kernel_sigaction(number, &ours, NULL);
}

static void hide(int number, struct sigaction *action)
{
    if (action->sa_sigaction == on_fatal)
        *action = (struct sigaction){.sa_handler = SIG_DFL};
    else if (action->sa_sigaction == on_handled)
        *action = programs_own[number];
}

EXPORT int sigaction(int number, const struct sigaction *action, struct sigaction *old)
{
    int result = NEXT(sigaction)(number, action, old);
    if (result == 0 && old)
        hide(number, old);
    if (result == 0 && action)
        watch(number);
    return result;
}

#define LIKE_SIGNAL(name)                                                   \
    EXPORT sighandler_t name(int number, sighandler_t handler)              \
    {                                                                       \
        struct sigaction old = {.sa_handler = NEXT(name)(number, handler)}; \
        hide(number, &old);                                                 \
        watch(number);                                                      \
        return old.sa_handler;                                              \
    }

sighandler_t bsd_signal(int, sighandler_t);
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
LIKE_SIGNAL(signal) LIKE_SIGNAL(__sysv_signal) LIKE_SIGNAL(sysv_signal) LIKE_SIGNAL(bsd_signal) LIKE_SIGNAL(sigset)

/* The runtime calls this in a program that has no launcher to end it, once it has found itself deadlocked. */
EXPORT void mpibed_record_hang(void)
{
    is_reporting_itself = true;
    if (is_watched(ASKING))
        raise(ASKING);
}

/* AddressSanitizer would refuse to start behind a preloaded library. Ours replace no allocator. */
EXPORT const char *__asan_default_options(void)
{
    return "verify_asan_link_order=0";
}

__attribute__((weak, visibility("default"))) void __asan_set_error_report_callback(void (*)(const char *));

__attribute__((constructor)) static void begin(void)
{
    const char *given = getenv("MPIBED_STACKS");
    if (!given || strlen(given) >= sizeof directory)
        return;
    int saved = errno;
    strcpy(directory, given);
    started = nanoseconds();
    add_signal_stack();
    for (int number = 1; number < 32; number++)
        watch(number);
    if (rank_number()) /* so that `gdb -p` works where Yama allows it only to a process's ancestors */
        prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY, 0, 0, 0);
    if (__asan_set_error_report_callback) {
        __asan_set_error_report_callback(record_report);
        close(open_in_directory("records/sanitized", O_WRONLY | O_CREAT));
    }
    errno = saved;
}

/* A handler that gives up calls `exit` with its signal still blocked. Any other `exit` comes after a recovery. */
__attribute__((destructor)) static void end(void)
{
    sigset_t blocked;
    if (handled && sigprocmask(SIG_BLOCK, NULL, &blocked) == 0 && !sigismember(&blocked, last_handled))
        record_survival();
}
