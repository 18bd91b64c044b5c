/* Writes the record of a process's stacks: $MPIBED_STACKS/records/<host>.<pid>.<time>.stack.
 *
 * A crashed process may have a broken heap and hold any lock. So it only forks and goes on to its fate, and
 * the copy takes every risk. Copies hold a shared lock on records/lock, by which the harness waits for them.
 * A record is entries that end with NUL, of fields with \x1f between; running/stacks/records.py reads it. */
#include "stacks.h"

#include <link.h>
#include <setjmp.h>
#include <stdarg.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unwind.h>

#define _ "\x1f"

#if defined __x86_64__
#define PC(context) (context)->uc_mcontext.gregs[REG_RIP]
#define SP(context) (context)->uc_mcontext.gregs[REG_RSP]
#define UNDO_CALL(context) (PC(context) = *(greg_t *)SP(context) - 1, SP(context) += 8)
#elif defined __aarch64__
#define PC(context) (context)->uc_mcontext.pc
#define SP(context) (context)->uc_mcontext.sp
#define UNDO_CALL(context) (PC(context) = (context)->uc_mcontext.regs[30] - 4)
#endif

enum {
    INNER_FRAMES = 192, /* of a deeper stack, only so many at each end are kept */
    OUTER_FRAMES = 64,
    STEP_SECONDS = 5,
    GUARD_BYTES = 64 << 10,
};

static int record;

__attribute__((format(printf, 1, 2))) static void put(const char *format, ...)
{
    static char text[2 * PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    if (length >= 0)
        syscall(SYS_write, record, text, strlen(text) + 1);
}

static void begin_record(const struct event *event)
{
    static char host[256], name[sizeof host + 64], executable[PATH_MAX];
    gethostname(host, sizeof host - 1);
    snprintf(name, sizeof name, "records/%s.%d.%lld.stack", host, event->pid, event->when);
    record = open_in_directory(name, O_WRONLY | O_CREAT | O_APPEND);
    syscall(SYS_readlinkat, AT_FDCWD, "/proc/self/exe", executable, sizeof executable - 1);
    put("process" _ "%s" _ "%s" _ "%d" _ "%d" _ "%lld" _ "%lld", event->kind, host, event->pid, event->parent, started,
        event->when);
    put("program" _ "%s" _ "%s" _ "%s" _ "%s", program_invocation_short_name, executable, rank_number() ?: "",
        getenv("MPIBED_NODE") ?: "");
}

void record_survival(void)
{
    begin_record(&(struct event){"survived", .pid = getpid(), .parent = getppid(), .when = nanoseconds()});
    close(record);
}

/* ---- Which file each address is in ---- */

/* Call `visit` with each line of the process's map, until it returns true. */
static bool any_mapping(bool (*visit)(char *line))
{
    static char text[2 * PATH_MAX];
    int file = open("/proc/self/maps", O_RDONLY | O_CLOEXEC);
    bool found = false;
    for (long kept = 0, length; !found && (length = syscall(SYS_read, file, text + kept, sizeof text - kept)) > 0;) {
        char *line = text, *end = text + kept + length;
        for (char *newline; !found && (newline = memchr(line, '\n', end - line)); line = newline + 1) {
            *newline = '\0';
            found = visit(line);
        }
        memmove(text, line, kept = end - line);
    }
    close(file);
    return found;
}

static bool is_of_mpi(char *line)
{
    return strstr(line, "/libmpi");
}

static bool is_of_python(char *line)
{
    return strstr(line, "/python") || strstr(line, "/libpython");
}

bool has_mpi(void)
{
    return any_mapping(is_of_mpi);
}

/* A script may rebuild or remove its program before the harness looks. A hard link keeps the file. */
static void keep_binary(const char *path, unsigned long inode)
{
    static char kept[sizeof directory + 32];
    snprintf(kept, sizeof kept, "%s/binaries/%lu", directory, inode);
    if (strncmp(path, directory, strrchr(directory, '/') + 1 - directory) == 0)
        syscall(SYS_linkat, AT_FDCWD, path, AT_FDCWD, kept, 0);
}

static bool put_mapping(char *line)
{
    static const char in_memory[] = "/memfd:", deleted[] = " (deleted)";
    char *path = strchr(line, '/');
    struct stat status = {0};
    if (!path || strchr(line, ' ')[3] != 'x')
        return false;
    path[-1] = '\0';
    /* The runtime loads a program from a copy in memory, which it names for the program's path. */
    bool is_loaded = strncmp(path, in_memory, strlen(in_memory)) == 0;
    if (is_loaded) {
        path[strlen(path) - strlen(deleted)] = '\0';
        path += strlen(in_memory);
    }
    if (syscall(SYS_newfstatat, AT_FDCWD, path, &status, 0) == 0)
        keep_binary(path, status.st_ino);
    put("map" _ "%s" _ "%lu" _ "%lld" _ "%s", line, (unsigned long)status.st_ino,
        status.st_mtim.tv_sec * 1000000000LL + status.st_mtim.tv_nsec, path);
    return false;
}

/* AddressSanitizer calls this with the text of a finding. */
void record_report(const char *report)
{
    begin_record(&(struct event){"sanitizer", .pid = getpid(), .parent = getppid(), .when = nanoseconds()});
    any_mapping(put_mapping);
    syscall(SYS_write, record, "report" _, sizeof "report");
    syscall(SYS_write, record, report, strlen(report) + 1);
    close(record);
}

#ifdef DLFO_STRUCT_HAS_EH_DBASE
/* GCC's unwinder may want this function of glibc 2.35, which other C libraries lack. */
static int match_object(struct dl_phdr_info *object, size_t size, void *data)
{
    struct dl_find_object *result = data;
    bool holds = false;
    result->dlfo_eh_frame = NULL;
    for (const ElfW(Phdr) *segment = object->dlpi_phdr; segment < object->dlpi_phdr + object->dlpi_phnum; segment++) {
        uintptr_t start = object->dlpi_addr + segment->p_vaddr;
        holds |= segment->p_type == PT_LOAD && (uintptr_t)result->dlfo_map_start - start < segment->p_memsz;
        if (segment->p_type == PT_GNU_EH_FRAME)
            result->dlfo_eh_frame = (void *)start;
    }
    return holds;
}

__attribute__((visibility("hidden"))) int _dl_find_object(void *address, struct dl_find_object *result)
{
    result->dlfo_map_start = address;
    return dl_iterate_phdr(match_object, result) ? 0 : -1;
}
#endif

/* ---- Steps that may crash or block ---- */

static jmp_buf escape;

static void give_up(int number)
{
    _longjmp(escape, number);
}

static void guard(void)
{
    static const int numbers[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGALRM};
    sigset_t set;
    sigemptyset(&set);
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++) {
        kernel_sigaction(numbers[i], &(struct sigaction){.sa_handler = give_up, .sa_flags = SA_NODEFER}, NULL);
        sigaddset(&set, numbers[i]);
    }
    sigprocmask(SIG_UNBLOCK, &set, NULL);
    prctl(PR_SET_DUMPABLE, 0, 0, 0, 0);
}

static struct frame { uintptr_t address; int interrupted; } outer[OUTER_FRAMES];
static long depth;

static void put_frame(struct frame frame)
{
    put("frame" _ "%lu" _ "%d", (unsigned long)frame.address, frame.interrupted);
}

static _Unwind_Reason_Code take_frame(struct _Unwind_Context *context, void *unused)
{
    struct frame frame;
    frame.address = _Unwind_GetIPInfo(context, &frame.interrupted);
    /* Our own frames come before the first that a signal interrupted. */
    if (!frame.address || (!depth && !frame.interrupted))
        return _URC_NO_REASON;
    frame.address -= !frame.interrupted; /* a return address may belong to the line after the call */
    if (depth < INNER_FRAMES)
        put_frame(frame);
    outer[depth++ % OUTER_FRAMES] = frame;
    return _URC_NO_REASON;
}

/* The unwinder passes through our signal frame. With another thread's registers in that, it walks that thread. */
static void put_thread(const struct event *event, const struct thread *thread)
{
    ucontext_t *context = event->thread.context;
    put("thread" _ "%d" _ "%lu", thread->id, (unsigned long)thread->handle);
    depth = 0;
    alarm(STEP_SECONDS);
    if (!_setjmp(escape)) {
        if (thread->context != context)
            context->uc_mcontext = thread->context->uc_mcontext;
#ifdef PC
        /* After a call through a bad pointer, nothing describes the innermost frame, but it is still empty. */
        siginfo_t *signal = event->signal;
        if (signal->si_signo == SIGSEGV && signal->si_code > 0 && signal->si_addr == (void *)PC(context)) {
            put_frame((struct frame){PC(context), false});
            UNDO_CALL(context);
        }
#endif
        _Unwind_Backtrace(take_frame, NULL);
    }
    long first = depth - OUTER_FRAMES > INNER_FRAMES ? depth - OUTER_FRAMES : INNER_FRAMES;
    put("left-out" _ "%ld", first - INNER_FRAMES);
    for (long index = first; index < depth; index++)
        put_frame(outer[index % OUTER_FRAMES]);
}

/* Every argument here is a pointer, and passing more than a function takes does no harm. */
#define PYTHON(type, name) ((type (*)(void))dlsym(RTLD_DEFAULT, #name))
#define CALL(type, name, ...) CALL_WITH(type, #name, __VA_ARGS__, NULL, NULL, NULL, NULL)
#define CALL_WITH(type, name, a, b, c, d, ...) \
    ((type (*)(const void *, const void *, void *, void *))dlsym(RTLD_DEFAULT, name))(a, b, c, d)

static const char *text_of(void *object, const char *attribute)
{
    void *value = CALL(void *, PyObject_GetAttrString, object, attribute);
    const char *text = value ? CALL(const char *, PyUnicode_AsUTF8, value) : NULL;
    PYTHON(void, PyErr_Clear)();
    return text;
}

/* This uses only functions that are public in Python 3.9 and later. Nothing is freed, so no finalizer runs. */
static void put_python_frames(void)
{
    if (!PYTHON(void *, PyFrame_GetBack) || !PYTHON(int, Py_IsInitialized)())
        return;
    void *state = PYTHON(void *, PyGILState_GetThisThreadState)(), *handle, *frame;
    if (!state)
        return;
    if (!PYTHON(int, PyGILState_Check)())
        CALL(void *, PyThreadState_Swap, state);
    if (PYTHON(int, PyGC_Disable))
        PYTHON(int, PyGC_Disable)();
    PYTHON(void, PyErr_Clear)();
    void *frames = CALL(void *, PyObject_CallNoArgs, CALL(void *, PySys_GetObject, "_current_frames"));
    for (ssize_t position = 0; CALL(int, PyDict_Next, frames, &position, &handle, &frame);)
        for (int count = 0; frame && count < INNER_FRAMES; count++, frame = CALL(void *, PyFrame_GetBack, frame)) {
            void *code = CALL(void *, PyFrame_GetCode, frame);
            /* A function that was renamed keeps its old qualified name. */
            const char *name = text_of(code, "co_name") ?: "", *qualified = text_of(code, "co_qualname") ?: "";
            put("python" _ "%lu" _ "%d" _ "%.500s" _ "%s", CALL(unsigned long, PyLong_AsUnsignedLong, handle),
                CALL(int, PyFrame_GetLineNumber, frame), strstr(qualified, name) ? qualified : name,
                text_of(code, "co_filename") ?: "");
        }
}

static bool is_overflow(const struct event *event)
{
#ifdef SP
    uintptr_t top = SP(event->thread.context);
    if (event->signal->si_signo == SIGSEGV && event->signal->si_code > 0)
        return top - (uintptr_t)event->signal->si_addr < GUARD_BYTES
            || (syscall(SYS_faccessat, AT_FDCWD, top, F_OK) != 0 && errno == EFAULT);
#endif
    return false;
}

static void write_record(const struct event *event)
{
    siginfo_t *signal = event->signal;
    begin_record(event);
    put("signal" _ "%d" _ "%d" _ "%lu" _ "%d" _ "%d", signal->si_signo, signal->si_code, (unsigned long)signal->si_addr,
        signal->si_pid, is_overflow(event));
    any_mapping(put_mapping);
    bool has_python = any_mapping(is_of_python);
    guard();
    put_thread(event, &event->thread);
    for (int index = 0; index < MOST_THREADS; index++)
        if (others[index].context)
            put_thread(event, &others[index]);
    alarm(STEP_SECONDS);
    if (has_python && !_setjmp(escape))
        put_python_frames();
}

/* The job's pipes and sockets must close when the process ends. The lock stays, as descriptor 0. */
static void close_all_but(int lock)
{
    enum { CLOSE_RANGE = 436, USUAL_LIMIT = 1024 };
    dup2(lock, 0);
    if (syscall(CLOSE_RANGE, 1, UINT_MAX, 0) != 0)
        for (int file = 1; file < USUAL_LIMIT; file++)
            close(file);
}

bool record_stacks(struct event *event)
{
    int lock = open_in_directory("records/lock", O_RDONLY | O_CREAT);
    flock(lock, LOCK_SH | LOCK_NB);
    /* Unlike `fork`, this runs no handlers, sends no SIGCHLD, and makes a child that `wait` does not see. */
    pid_t copy = syscall(SYS_clone, 0, 0, 0, 0, 0);
    if (copy >= 0)
        setpgid(copy, copy); /* on both sides, so that it is out of the group before a launcher kills that */
    if (copy != 0) {
        close(lock);
        return false;
    }
    close_all_but(lock);
    if (lock < 0) /* the process had no descriptor left */
        flock(open_in_directory("records/lock", O_RDONLY | O_CREAT), LOCK_SH | LOCK_NB);
    if (event->dumps_core && fork_for_core(event))
        return true;
    write_record(event);
    syscall(SYS_exit_group, 0);
    __builtin_unreachable();
}
