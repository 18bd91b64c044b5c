/* Gives each thread a stack for our handlers, as an overflow leaves none, and stops all threads at a hang. */
#include "stacks.h"

#include <sys/mman.h>

enum { SIGNAL_STACK_BYTES = 256 << 10 }; /* only the pages that are used take memory */

static void *new_stack(void)
{
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
    return (void *)syscall(SYS_mmap, NULL, SIGNAL_STACK_BYTES, PROT_READ | PROT_WRITE, flags, -1, 0);
}

static void use_stack(void *stack)
{
    stack_t now;
    if (stack != MAP_FAILED && sigaltstack(NULL, &now) == 0 && now.ss_flags & SS_DISABLE)
        sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = SIGNAL_STACK_BYTES}, NULL);
}

static void free_stack(void *stack)
{
    stack_t now;
    if (sigaltstack(NULL, &now) == 0 && now.ss_sp == stack)
        sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL);
    syscall(SYS_munmap, stack, SIGNAL_STACK_BYTES);
}

static pthread_key_t stack_key;
static bool has_key;

void add_signal_stack(void)
{
    has_key = pthread_key_create(&stack_key, free_stack) == 0;
    use_stack(new_stack());
}

/* It travels in the new signal stack. To allocate it would change the program's heap, and with that its bugs. */
struct start {
    void *(*function)(void *), *argument;
};

static void *start_thread(void *stack)
{
    struct start start = *(struct start *)stack;
    pthread_setspecific(stack_key, stack);
    use_stack(stack);
    return start.function(start.argument);
}

EXPORT int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*function)(void *),
                          void *argument)
{
    struct start *stack = has_key ? new_stack() : MAP_FAILED;
    if (stack == MAP_FAILED)
        return NEXT(pthread_create)(thread, attributes, function, argument);
    *stack = (struct start){function, argument};
    int error = NEXT(pthread_create)(thread, attributes, start_thread, stack);
    if (error)
        syscall(SYS_munmap, stack, SIGNAL_STACK_BYTES);
    return error;
}

/* ---- One thread signals the others. Each leaves its registers in `others`, and never runs again. ---- */

struct thread others[MOST_THREADS];
static int arrived, parked;
static pid_t gatherer;

bool is_gathering(void)
{
    return __atomic_load_n(&gatherer, __ATOMIC_SEQ_CST) == syscall(SYS_getpid);
}

void park(ucontext_t *context)
{
    int slot = __atomic_fetch_add(&arrived, 1, __ATOMIC_SEQ_CST);
    if (slot < MOST_THREADS)
        others[slot] = (struct thread){syscall(SYS_gettid), pthread_self(), context};
    __atomic_fetch_add(&parked, 1, __ATOMIC_SEQ_CST);
    for (;;)
        pause();
}

static int signal_others(void)
{
    struct entry { uint64_t inode, offset; unsigned short length; char type, name[]; } *entry;
    static uint64_t buffer[512];
    int tasks = open("/proc/self/task", O_RDONLY | O_CLOEXEC), count = 0;
    for (long length; (length = syscall(SYS_getdents64, tasks, buffer, sizeof buffer)) > 0;)
        for (long at = 0; at < length; at += entry->length) {
            long id = 0;
            entry = (struct entry *)((char *)buffer + at);
            for (const char *digit = entry->name; *digit >= '0'; digit++)
                id = 10 * id + *digit - '0';
            if (id && id != syscall(SYS_gettid))
                count += syscall(SYS_tgkill, gatherer, id, ASKING) == 0;
        }
    close(tasks);
    return count;
}

/* A thread that blocks the signal never comes, so there is a limit to the wait. */
void gather_threads(int milliseconds)
{
    __atomic_store_n(&gatherer, syscall(SYS_getpid), __ATOMIC_SEQ_CST);
    long long deadline = nanoseconds() + milliseconds * 1000000LL;
    for (int count = signal_others(); __atomic_load_n(&parked, __ATOMIC_SEQ_CST) < count && nanoseconds() < deadline;)
        nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
}
