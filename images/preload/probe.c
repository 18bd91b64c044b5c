/* Records what each rank of a real MPI job decides, without changing what the job prints. Of MPICH it sees
 * only the processes, their ends and their library.
 *
 * It sets no verbosity. It takes the messages about selection as Open MPI offers them to its output
 * streams, and passes on only those that the job's own verbosity asks for. Each rank appends lines of
 * "thread<TAB>kind<TAB>text" to $MPIBED_TRACE/<job>.<rank>.rank; targets/_real/records.py reads them. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#pragma weak on_exit /* musl has none */

enum {
    SELECTION_LEVEL = 10, /* no message that we need is more verbose */
    COLL_SLOTS = 66,      /* 17 collectives and 5 neighbourhood ones; blocking, nonblocking and persistent */
    OBJECT_WORDS = 96,    /* how far into a communicator or a window we look */
};

/* ---- The files of ranks, launchers and daemons ---- */

static char trace[PATH_MAX], rank_file[PATH_MAX + NAME_MAX], host[256];

/* No descriptor stays open, since the program may close or count them. */
__attribute__((format(printf, 3, 4))) static void append(const char *path, int flags, const char *format, ...)
{
    int saved = errno, file = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | flags, 0600);
    char *line, cut[sizeof rank_file + 4];
    va_list arguments;
    va_start(arguments, format);
    int length = file < 0 ? -1 : vasprintf(&line, format, arguments);
    va_end(arguments);
    if (length >= 0) {
        /* A rename needs no room on a full disk, and tells the reader that records are missing. */
        if (write(file, line, length) != length && snprintf(cut, sizeof cut, "%s.cut", path) > 0)
            rename(path, cut);
        free(line);
    }
    if (file >= 0)
        close(file);
    errno = saved;
}

static const char *variable(const char *name)
{
    return getenv(name) ? getenv(name) : "";
}

static long long nanoseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

/* A rank's children inherit its variables. Only the first process, which makes the file, is the rank. */
static void begin_rank(const char *job, const char *rank)
{
    snprintf(rank_file, sizeof rank_file, "%s/%s.%s.rank", trace, job, rank);
    append(rank_file, O_EXCL, "%d\tstart\t%lld\t%s\t%s\t%s\n", getpid(), nanoseconds(), host,
           variable("MPIBED_BOUND"), variable("HWLOC_SYNTHETIC"));
}

/* "launcher", "daemon" or NULL. The file <host>.<pid>.<role> tells their deaths from those of other commands. */
static const char *role;
static bool is_hydra_proxy;

static void mark_role(void)
{
    char path[sizeof trace + sizeof host + 32];
    snprintf(path, sizeof path, "%s/%s.%d.%s", trace, host, getpid(), role);
    append(path, O_EXCL, "%lld\n", nanoseconds());
}

static void job_file(char *path, size_t size, pid_t pid)
{
    snprintf(path, size, "%s/%s.%d.job", trace, host, pid);
}

/* Record how the process that leads a job ended. Signal handlers call this, so it must not allocate. */
static void end_job(pid_t pid, int status)
{
    char path[sizeof trace + sizeof host + 32];
    int saved = errno;
    job_file(path, sizeof path, pid);
    if (access(path, F_OK) == 0) {
        snprintf(path, sizeof path, "%s/%s.%d.%d.exit", trace, host, pid, status);
        close(open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
    }
    errno = saved;
}

static void end_own_job(int status, void *unused)
{
    end_job(getpid(), status & 0xFF);
}

/* A launcher leads a job, and so does an MPI program that was started with none. Its parent records its
 * status too, in case it ends by _exit or a signal. */
static void begin_job(void)
{
    char path[sizeof trace + sizeof host + 32];
    job_file(path, sizeof path, getpid());
    append(path, O_EXCL, "%lld\t%s", nanoseconds(), variable("MPIBED_SITE"));
    if (on_exit)
        on_exit(end_own_job, NULL);
}

static bool is_among(const char *word, const char *const *words)
{
    while (*words && strcmp(word, *words) != 0)
        words++;
    return *words != NULL;
}

#define IS_AMONG(word, ...) is_among(word, (const char *const[]){__VA_ARGS__, NULL})

static bool only_informs(char **arguments)
{
    for (; *arguments && **arguments == '-'; arguments++)
        if (IS_AMONG(*arguments, "--version", "-version", "-V", "--help", "-help", "-h", "-info", "--info"))
            return true;
    return false;
}

static const char *role_of(const char *program, char **arguments)
{
    if (IS_AMONG(program, "orted", "prted", "hydra_pmi_proxy"))
        return "daemon";
    if (strcmp(program, "srun") == 0) /* unless it only starts mpirun's daemons */
        return strcmp(variable("SLURM_MPIBED_LAUNCHES"), "1") == 0 ? "launcher" : NULL;
    bool launches = IS_AMONG(program, "mpirun", "mpiexec", "orterun", "prterun", "prun", "oshrun", "shmemrun",
                             "mpirun.openmpi", "mpiexec.openmpi", "mpiexec.hydra", "mpirun.mpich",
                             "mpiexec.mpich");
    return launches && !only_informs(arguments) ? "launcher" : NULL;
}

/* Return the first arguments after the program's name. Only glibc would pass them to a constructor. */
static char **own_arguments(char text[static 4096], char *arguments[static 64])
{
    int file = open("/proc/self/cmdline", O_RDONLY | O_CLOEXEC), count = 0;
    ssize_t length = read(file, text, 4095);
    close(file);
    text[length < 0 ? 0 : length] = '\0';
    for (char *next = text; (next += strlen(next) + 1) < text + length && count < 63;)
        arguments[count++] = next;
    arguments[count] = NULL;
    return arguments;
}

/* Hydra gives a job no name. The arguments of its proxies tell it from the other jobs that are running, and
 * the launcher's process, which reaches the ranks with its other variables, from those that ran before. */
static void name_hydra_job(const char *program, char **arguments)
{
    const char *port = "", *group = "";
    char name[sizeof host + 64];
    if (strcmp(role, "launcher") == 0) {
        snprintf(name, sizeof name, "%s-%d", host, getpid());
        setenv("MPIBED_LAUNCHER", name, 1);
    } else if (strcmp(program, "hydra_pmi_proxy") == 0) {
        for (; arguments[0] && arguments[1]; arguments++) {
            port = strcmp(arguments[0], "--control-port") == 0 ? arguments[1] : port;
            group = strcmp(arguments[0], "--pgid") == 0 ? arguments[1] : group;
        }
        snprintf(name, sizeof name, "%s-%s", port, group);
        setenv("MPIBED_PROXY", name, 1);
        is_hydra_proxy = true;
    }
}

static void begin_hydra_rank(void)
{
    char job[2 * sizeof host];
    const char *rank = getenv("PMI_RANK") ? getenv("PMI_RANK") : getenv("PMI_ID");
    snprintf(job, sizeof job, "%s-%s", variable("MPIBED_LAUNCHER"), variable("MPIBED_PROXY"));
    if (rank)
        begin_rank(job, rank);
}

__attribute__((constructor)) static void begin_process(void)
{
    snprintf(trace, sizeof trace, "%s", variable("MPIBED_TRACE"));
    if (!*trace)
        return;
    gethostname(host, sizeof host - 1);
    if (getenv("OMPI_COMM_WORLD_RANK"))
        begin_rank(variable("PMIX_NAMESPACE"), variable("OMPI_COMM_WORLD_RANK"));
    else if (getenv("MPIBED_PROXY"))
        begin_hydra_rank();
    else if (getenv("MPIBED_STEP"))
        begin_rank(variable("MPIBED_STEP"), variable("SLURM_PROCID"));
    const char *program = program_invocation_short_name;
    char text[4096], *arguments[64];
    if (role_of(program, (char *[]){NULL}) && (role = role_of(program, own_arguments(text, arguments))))
        mark_role();
    if (role && getenv("MPIBED_HYDRA"))
        name_hydra_job(program, arguments);
    if (role && strcmp(role, "launcher") == 0)
        begin_job();
}

/* A daemon that detaches goes on as a child, with another process id. A child of Hydra's is a rank. */
pid_t setsid(void)
{
    if (role && strcmp(role, "daemon") == 0 && !is_hydra_proxy)
        mark_role();
    return syscall(SYS_setsid);
}

static void *libmpi;
static pthread_once_t searched = PTHREAD_ONCE_INIT, introduced = PTHREAD_ONCE_INIT;

static int match_libmpi(struct dl_phdr_info *object, size_t size, void *path)
{
    *(const char **)path = object->dlpi_name;
    return strstr(object->dlpi_name, "/libmpi.so") || strstr(object->dlpi_name, "/libmpich.so")
        || strstr(object->dlpi_name, "/libmpi_abi.so");
}

static void find_libmpi(void)
{
    const char *path;
    if (dl_iterate_phdr(match_libmpi, &path))
        libmpi = dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
}

/* Python loads the library privately, where RTLD_NEXT does not look. The launcher does not load it. */
static void *real(const char *name)
{
    pthread_once(&searched, find_libmpi);
    return dlsym(libmpi ? libmpi : RTLD_NEXT, name);
}

#define REAL(function) ({ static __typeof__(function) *found; found ? found : (found = real(#function)); })

static void introduce(void)
{
    static char text[8192]; /* MPICH's MPI_MAX_LIBRARY_VERSION_STRING */
    int length, (*get_version)(char *, int *) = real("PMPI_Get_library_version");
    if (!*rank_file) {
        snprintf(text, sizeof text, "singleton-%s-%d", host, getpid());
        begin_job();
        begin_rank(text, "0");
    }
    get_version(text, &length);
    append(rank_file, 0, "%d\tlibrary\t%.*s\n", getpid(), (int)strcspn(text, "\n"), text);
}

static void record(const char *kind, const char *text)
{
    if (!libmpi || !*trace)
        return;
    pthread_once(&introduced, introduce);
    append(rank_file, 0, "%ld\t%s\t%.*s\n", syscall(SYS_gettid), kind, (int)strcspn(text, "\n"), text);
}

/* calls.c tells of the start of MPI. Open MPI's messages do that too, but MPICH has none. */
void mpibed_starting_mpi(void)
{
    if (*trace && real("PMPI_Get_library_version") && libmpi)
        pthread_once(&introduced, introduce);
}

/* Hydra may end with status 0 and no message after a rank has failed, so the failure leaves a file. */
static void mark_failure(pid_t pid, const char *kind)
{
    char path[sizeof trace + sizeof host + 32];
    snprintf(path, sizeof path, "%s/%s.%d.%s", trace, host, pid, kind);
    if (*trace)
        close(open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
}

void mpibed_aborting(void)
{
    mark_failure(getpid(), "aborted");
}

/* ---- Verbose messages ---- */

static bool about_selection(const char *format)
{
    static const char *const keys[] = {
        "select: init", "component %s selected", "best priority", "coll:base:comm_select: ", "comm_query (",
        "mca:base:select:(", "mca_smsc_base_select: ", "bml: Using ", "mtl:ofi:provider:", "provider: %s dist",
        "returning priority", "support level is",
    };
    for (size_t i = 0; libmpi && i < sizeof keys / sizeof *keys; i++)
        if (strstr(format, keys[i]))
            return true;
    return false;
}

/* 5.0 names a peer's BTLs only if the btl framework is verbose. A quiet framework has the stream -1, so we
 * give this one another that Open MPI ignores just the same, and answer for that one. */
enum { QUIET_BTL_STREAM = -2 };
static struct { const char *names[3]; void *others[6]; int verbose, stream; } *btl_framework;

static void mark_btl_stream(void)
{
    if (!btl_framework && real("opal_output_check_verbosity"))
        btl_framework = real("opal_btl_base_framework");
    if (btl_framework && btl_framework->stream == -1)
        btl_framework->stream = QUIET_BTL_STREAM;
}

int opal_output_get_verbosity(int stream)
{
    return stream == QUIET_BTL_STREAM ? 1 : REAL(opal_output_get_verbosity)(stream);
}

/* Format a message, and record it if it is one of ours. */
static char *take(const char *format, va_list arguments)
{
    char *text;
    if (vasprintf(&text, format, arguments) < 0)
        return NULL;
    /* Tools such as ompi_info use the generic selector too, and they are not jobs. */
    bool generic = strstr(format, "mca:base:select:(") && !strstr(text, "(  mtl)");
    if (about_selection(format) && !generic)
        record("line", text);
    if (strstr(text, "select: initializing btl"))
        mark_btl_stream();
    return text;
}

/* 4.x offers every message to this function, with its level. */
void opal_output_verbose(int level, int stream, const char *format, ...)
{
    bool asked = REAL(opal_output_get_verbosity)(stream) >= level;
    if (!asked && (level > SELECTION_LEVEL || !about_selection(format)))
        return;
    va_list arguments;
    va_start(arguments, format);
    char *text = take(format, arguments);
    va_end(arguments);
    if (text && asked)
        REAL(opal_output_verbose)(level, stream, "%s", text);
    free(text);
}

/* 5.0 asks first, and calls opal_output if the answer is yes. This is the stream that only we said yes for. */
enum { NO_STREAM = INT_MIN };
static __thread int unasked = NO_STREAM;

bool opal_output_check_verbosity(int level, int stream)
{
    bool asked = REAL(opal_output_check_verbosity)(level, stream);
    bool wanted = libmpi && level <= SELECTION_LEVEL;
    if (asked || wanted)
        unasked = asked ? NO_STREAM : stream;
    return asked || wanted;
}

void opal_output(int stream, const char *format, ...)
{
    bool silent = stream == unasked
        || (btl_framework && btl_framework->stream == QUIET_BTL_STREAM && strstr(format, "bml: Using "));
    unasked = NO_STREAM;
    if (silent && !about_selection(format))
        return;
    va_list arguments;
    va_start(arguments, format);
    char *text = take(format, arguments);
    va_end(arguments);
    if (text && !silent)
        REAL(opal_output)(stream, "%s", text);
    free(text);
}

/* ---- What no message tells: who provides each collective, and 4.x's choice for a window ----
 *
 * Packages lack the private headers, so members are recognised by what they point to. Memory is read
 * through /proc, where a bad address is an error and not a crash. */

static uintptr_t word_at(int memory, uintptr_t address, int index)
{
    uintptr_t word;
    return pread(memory, &word, sizeof word, address + index * sizeof word) == sizeof word ? word : 0;
}

/* An object points to its class (after a marker, in debug builds), and a class to its name. */
static bool coll_class(int memory, uintptr_t object, char name[static 64])
{
    for (int index = 0; object && index < 2; index++) {
        memset(name, 0, 64);
        uintptr_t address = word_at(memory, word_at(memory, object, index), 0);
        if (pread(memory, name, 63, address) > 0 && strstr(name, "_coll_") && strstr(name, "_module_t"))
            return true;
    }
    return false;
}

/* The communicator points to a table of (function, module) pairs. */
static void record_coll_table(int memory, uintptr_t comm)
{
    char name[64], text[COLL_SLOTS * sizeof name], *end = text;
    for (int index = 0; index < OBJECT_WORDS; index++) {
        uintptr_t table = word_at(memory, comm, index);
        if (!coll_class(memory, word_at(memory, table, 1), name) || !coll_class(memory, word_at(memory, table, 3), name))
            continue;
        for (int slot = 0; slot < COLL_SLOTS; slot++)
            end += sprintf(end, "%s ", coll_class(memory, word_at(memory, table, 2 * slot + 1), name) ? name : "-");
        end[-1] = '\0';
        record("table", text);
        return;
    }
}

/* Record "name=value (source)" for each MCA variable that is not at its default. */
static void record_variables(void)
{
    enum { SOURCE_DEFAULT = 0, DUMP_SIMPLE = 2 };
    int (*count)(void) = real("mca_base_var_get_count");
    int (*get_value)(int, void *, int *, const char **) = real("mca_base_var_get_value");
    int (*dump)(int, char ***, int) = real("mca_base_var_dump");
    for (int index = 0, source; index < count(); index++) {
        char **lines;
        if (get_value(index, NULL, &source, NULL) == 0 && source != SOURCE_DEFAULT
            && dump(index, &lines, DUMP_SIMPLE) == 0) {
            record("variable", lines[0]);
            free(lines[0]);
            free(lines);
        }
    }
}

int mca_coll_base_comm_select(void *comm)
{
    static pthread_once_t first = PTHREAD_ONCE_INIT;
    pthread_once(&first, record_variables);
    int error = REAL(mca_coll_base_comm_select)(comm);
    if (!error) {
        int memory = open("/proc/self/mem", O_RDONLY | O_CLOEXEC);
        record_coll_table(memory, (uintptr_t)comm);
        close(memory);
    }
    return error;
}

/* The window points to a module, which starts with functions from the component's own shared object. */
static const char *osc_file(int memory, uintptr_t window)
{
    Dl_info place;
    for (int index = 0; index < OBJECT_WORDS; index++)
        for (int slot = 0; slot < 4; slot++)
            if (dladdr((void *)word_at(memory, word_at(memory, window, index), slot), &place)
                && strstr(place.dli_fname, "/mca_osc_"))
                return strrchr(place.dli_fname, '/') + 1;
    return "";
}

/* The parameters differ between series, but are never more than eight words. */
int ompi_osc_base_select(void *window, void *a, void *b, void *c, void *d, void *e, void *f, void *g)
{
    int (*select)(void *, void *, void *, void *, void *, void *, void *, void *) = REAL(ompi_osc_base_select);
    record("window", "");
    int error = select(window, a, b, c, d, e, f, g);
    int memory = open("/proc/self/mem", O_RDONLY | O_CLOEXEC);
    record(error ? "no-window" : "osc", error ? "" : osc_file(memory, (uintptr_t)window));
    close(memory);
    return error;
}

/* ---- Signals. Only a parent learns how a process died, and the launcher's own kills do not count. ---- */

static volatile sig_atomic_t sent[NSIG];

int kill(pid_t pid, int number)
{
    if (number > 0 && number < NSIG)
        sent[number] = true;
    return syscall(SYS_kill, pid, number);
}

int killpg(pid_t group, int number)
{
    if (group >= 0)
        return kill(-group, number);
    errno = EINVAL;
    return -1;
}

/* Signal handlers call this, so it must not allocate. */
static pid_t wait_and_record(pid_t which, int *status, int options, struct rusage *usage)
{
    int result = 0;
    pid_t pid = wait4(which, &result, options, usage);
    if (pid > 0 && status)
        *status = result;
    if (pid > 0 && *trace && (WIFEXITED(result) || WIFSIGNALED(result)))
        end_job(pid, WIFEXITED(result) ? WEXITSTATUS(result) : 128 + WTERMSIG(result));
    if (pid > 0 && is_hydra_proxy && WIFEXITED(result) && WEXITSTATUS(result))
        mark_failure(pid, "failed");
    if (pid > 0 && *trace && WIFSIGNALED(result) && !sent[WTERMSIG(result)]) {
        char path[sizeof trace + sizeof host + 32];
        snprintf(path, sizeof path, "%s/%s.%d.%d.death", trace, host, pid, WTERMSIG(result));
        close(open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
    }
    return pid;
}

pid_t waitpid(pid_t which, int *status, int options)
{
    return wait_and_record(which, status, options, NULL);
}

/* dash and `time` wait with this one. */
pid_t wait3(int *status, int options, struct rusage *usage)
{
    return wait_and_record(-1, status, options, usage);
}

pid_t wait(int *status)
{
    return wait_and_record(-1, status, 0, NULL);
}
