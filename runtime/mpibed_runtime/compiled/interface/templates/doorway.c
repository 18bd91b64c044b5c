/* Takes every stub's call into Python.
 *
 * A rank that the daemon has forked and loaded has Python already, and finds `mpibed_entry` set. In any other
 * process, the first call starts an interpreter.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <execinfo.h>
#include <locale.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "python.h"

#define START FIND_RUNTIME "import mpibed_runtime.rank.compiled as rank; "
#define MOST_FRAMES 32
#define SECONDS_TO_STAY 4

/* Python sets these. */
int (*mpibed_entry)(const char *name, intptr_t *words);
void (*mpibed_describe)(void **return_addresses, int count);
void (*mpibed_at_exit)(void);

#ifdef __ELF__
/* This reference makes the linker export a program's `main`, which the daemon calls. */
extern int main() __attribute__((weak));
int (*mpibed_main)() = main;

/* These exist under LeakSanitizer, which would take much of Python's memory for the program's leaks. */
extern void __lsan_disable(void) __attribute__((weak)), __lsan_enable(void) __attribute__((weak));
#define LEAK_CHECK(change) if (__lsan_##change) __lsan_##change()
#else
#define LEAK_CHECK(change)
#endif

static __thread int calls_under_way;
static struct sigaction pythons_action;
static pid_t rank_pid;

#define API(type, name) ((type) dlsym(RTLD_DEFAULT, name))

static void run_python(const char *code)
{
    if (API(int (*)(const char *, void *), "PyRun_SimpleStringFlags")(code, NULL))
        _exit(1);
}

static void start_python(void)
{
    int (*is_initialized)(void) = API(int (*)(void), "Py_IsInitialized");
    if (is_initialized && is_initialized()) {
        API(int (*)(void), "PyGILState_Ensure")();
        run_python(START "rank.refuse_inside_python()");
    }
    if (!dlopen(LIBPYTHON, RTLD_NOW | RTLD_GLOBAL)) {
        execl(PYTHON, PYTHON, "-c", START "rank.refuse_without_libpython()", (char *) NULL);
        perror("libmpi cannot start " PYTHON "; compile the program again");
        _exit(127);
    }

    /* Python changes these two as it starts, and the program must not notice. */
    char *locale = strdup(setlocale(LC_CTYPE, NULL));
    struct sigaction on_interrupt;
    sigaction(SIGINT, NULL, &on_interrupt);

    int *ignore_environment = API(int *, "Py_IgnoreEnvironmentFlag");
    if (ignore_environment)
        *ignore_environment = 1;
    void *name = API(void *(*)(const char *, size_t *), "Py_DecodeLocale")(PYTHON, NULL);
    API(void (*)(void *), "Py_SetProgramName")(name);
    API(void (*)(int), "Py_InitializeEx")(0);

    Dl_info library;
    char code[sizeof START + 64];
    dladdr((void *) start_python, &library);
    snprintf(code, sizeof code, "%srank.attach_embedded(%p)", START, dlopen(library.dli_fname, RTLD_NOW));
    run_python(code);
    API(void *(*)(void), "PyEval_SaveThread")();

    sigaction(SIGINT, &on_interrupt, NULL);
    setlocale(LC_CTYPE, locale);
    free(locale);
}

int mpibed_enter(const char *name, intptr_t *words)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    LEAK_CHECK(disable);
    if (!mpibed_entry)
        pthread_once(&once, start_python);
    calls_under_way++;
    int code = mpibed_entry(name, words);
    calls_under_way--;
    LEAK_CHECK(enable);
    return code;
}

/* mpirun asks where this rank is, just before it ends the job. Inside MPI, Python's own handler answers. */
static void on_asked(int number)
{
    if (calls_under_way) {
        pythons_action.sa_handler(number);
        return;
    }
    /* The program may be anywhere, even in malloc. A copy of the process answers, and takes the risk. */
    pid_t copy = fork();
    if (copy == 0) {
        void *frames[MOST_FRAMES];
        mpibed_describe(frames, backtrace(frames, MOST_FRAMES));
        _exit(0);
    }
    waitpid(copy, NULL, 0);
    /* The signal has cut short any sleep of the program's. Stay, so that the other ranks do not move on. */
    sleep(SECONDS_TO_STAY);
}

/* Inside MPI, a write to a peer that has gone must fail, and not kill the rank. Elsewhere it kills as usual. */
static void on_broken_pipe(int number)
{
    if (!calls_under_way) {
        signal(number, SIG_DFL);
        raise(number);
    }
}

/* Called once the process has joined its job, and Python has set its handler of the signal `asking`. */
void mpibed_joined(int asking)
{
    struct sigaction action = {.sa_handler = on_asked};
    sigaction(asking, NULL, &pythons_action);
    if (pythons_action.sa_handler != SIG_DFL && pythons_action.sa_handler != SIG_IGN)
        sigaction(asking, &action, NULL);

    sigaction(SIGPIPE, NULL, &action);
    if (action.sa_handler == SIG_DFL)
        signal(SIGPIPE, on_broken_pipe);
    rank_pid = getpid();
}

/* This runs after the program's own exit handlers, one of which may call MPI_Finalize. */
__attribute__((destructor)) static void on_unload(void)
{
    if (mpibed_at_exit && getpid() == rank_pid) {
        LEAK_CHECK(disable);
        calls_under_way++;
        mpibed_at_exit();
        calls_under_way--;
        LEAK_CHECK(enable);
    }
}
