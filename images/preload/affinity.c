/* Lets an MPI bind to CPUs that exist only in the node's hwloc file.
 *
 * A binding is remembered, for the whole process, and never applied. MPIBED_CPUS lists the node's CPUs,
 * and MPIBED_BOUND carries a binding across exec. Both are comma-separated OS indexes. */
#define _GNU_SOURCE
#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define BOUND "MPIBED_BOUND"

/* "MPIBED_BOUND=..." once this process has bound itself. */
static char *binding;

static int remember(size_t size, const cpu_set_t *mask)
{
    int count = CPU_COUNT_S(size, mask);
    if (count == 0)
        return EINVAL;
    char *text = malloc(sizeof BOUND "=" + 12 * (size_t)count);
    if (!text)
        return ENOMEM;
    char *end = stpcpy(text, BOUND "=");
    for (size_t cpu = 0; cpu < 8 * size; cpu++)
        if (CPU_ISSET_S(cpu, size, mask))
            end += sprintf(end, "%zu,", cpu);
    end[-1] = '\0';
    putenv(binding = text);
    return 0;
}

static int recall(size_t size, cpu_set_t *mask)
{
    const char *next = getenv(BOUND);
    /* A command that brings its own topology has other CPUs than the node. Unbound, it may use any. */
    if (!next && !getenv("HWLOC_SYNTHETIC"))
        next = getenv("MPIBED_CPUS");
    memset(mask, next ? 0 : 0xff, size);
    while (next) {
        size_t cpu = 0; /* read by hand, as new headers give strtoul a name that old libraries lack */
        for (; *next >= '0' && *next <= '9'; next++)
            cpu = 10 * cpu + (*next - '0');
        if (cpu >= 8 * size)
            return EINVAL; /* as the kernel does; the caller tries a larger mask */
        CPU_SET_S(cpu, size, mask);
        if ((next = strchr(next, ',')))
            next++;
    }
    return 0;
}

static int through_errno(int error)
{
    if (error)
        errno = error;
    return error ? -1 : 0;
}

int sched_setaffinity(pid_t pid, size_t size, const cpu_set_t *mask)
{
    return through_errno(remember(size, mask));
}

int sched_getaffinity(pid_t pid, size_t size, cpu_set_t *mask)
{
    return through_errno(recall(size, mask));
}

int pthread_setaffinity_np(pthread_t thread, size_t size, const cpu_set_t *mask)
{
    return remember(size, mask);
}

int pthread_getaffinity_np(pthread_t thread, size_t size, cpu_set_t *mask)
{
    return recall(size, mask);
}

/* The launcher binds between fork and exec, after it has built the rank's environment. */
int execve(const char *path, char *const argv[], char *const envp[])
{
    size_t count = 0, kept = 0;
    while (envp && envp[count])
        count++;
    char *environment[count + 2];
    for (size_t i = 0; i < count; i++)
        if (!binding || strncmp(envp[i], BOUND "=", sizeof BOUND) != 0)
            environment[kept++] = envp[i];
    environment[kept] = binding;
    environment[kept + 1] = NULL;
    return syscall(SYS_execve, path, argv, environment);
}
