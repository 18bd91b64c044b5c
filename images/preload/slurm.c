/* Lets Debian's Slurm run from any directory, without root, on CPUs that exist only in the node's hwloc file.
 * Only Slurm's own programs load it. $MPIBED_SPOOL is slurmd's directory on this node. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The plug-in for PMIx opens the library by the path that a real installation has. */
void *dlopen(const char *path, int flags)
{
    void *(*real)(const char *, int) = dlsym(RTLD_NEXT, "dlopen");
    return real(path && strstr(path, "/libpmix.so") ? "libpmix.so.2" : path, flags);
}

/* A user namespace refuses this call even to its root, and the nodes' users have no further groups. */
int setgroups(size_t count, const gid_t *groups)
{
    return 0;
}

/* ---- A batch job should start at once ---- */

/* slurmctld reads this setting only when it first schedules, and until then holds batch jobs for 3 s. */
extern int batch_sched_delay __attribute__((weak));

__attribute__((constructor)) static void drop_delay(void)
{
    if (&batch_sched_delay)
        batch_sched_delay = 0;
}

/* It looks for new jobs after each ten naps of this length. */
int usleep(useconds_t time)
{
    int (*real)(useconds_t) = dlsym(RTLD_NEXT, "usleep");
    return real(&batch_sched_delay && time == 100000 ? time / 10 : time);
}

/* ---- slurmstepd binds each task from outside. The binding goes to a file, for the task's prolog. ---- */

static FILE *open_binding(pid_t pid, const char *mode)
{
    char path[PATH_MAX];
    const char *spool = getenv("MPIBED_SPOOL");
    if (!spool)
        return NULL;
    snprintf(path, sizeof path, "%s/bound.%d", spool, pid ? pid : getpid());
    return fopen(path, mode);
}

int sched_setaffinity(pid_t pid, size_t size, const cpu_set_t *mask)
{
    const char *separator = "";
    if (CPU_COUNT_S(size, mask) == 0) {
        errno = EINVAL;
        return -1;
    }
    FILE *file = open_binding(pid, "we");
    if (!file)
        return -1;
    for (size_t cpu = 0; cpu < 8 * size; cpu++)
        if (CPU_ISSET_S(cpu, size, mask)) {
            fprintf(file, "%s%zu", separator, cpu);
            separator = ",";
        }
    fputc('\n', file);
    return fclose(file);
}

/* A process that was not bound may use all of the node's CPUs, which are in the file of the id -1. */
int sched_getaffinity(pid_t pid, size_t size, cpu_set_t *mask)
{
    int saved = errno;
    FILE *file = open_binding(pid, "re");
    if (!file)
        file = open_binding(-1, "re");
    memset(mask, file ? 0 : 0xff, size);
    size_t cpu = 0;
    for (int next; file && (next = fgetc(file)) != EOF;) {
        if (next >= '0' && next <= '9') {
            cpu = 10 * cpu + (next - '0');
        } else {
            CPU_SET_S(cpu, size, mask);
            cpu = 0;
        }
    }
    if (file)
        fclose(file);
    errno = saved;
    return 0;
}

/* ---- A target that has no PMIx of its own names a program through which each task starts. ---- */

#define STARTER "MPIBED_TASK_STARTER="

int execve(const char *path, char *const argv[], char *const envp[])
{
    const char *starter = NULL;
    size_t count = 0;
    for (size_t i = 0; envp && envp[i]; i++)
        if (strncmp(envp[i], STARTER, strlen(STARTER)) == 0)
            starter = envp[i] + strlen(STARTER);
    /* Slurm has its own message for a program that cannot be run. */
    if (!starter || access(path, X_OK) != 0)
        return syscall(SYS_execve, path, argv, envp);
    while (argv[count])
        count++;
    const char *arguments[count + 2];
    arguments[0] = starter;
    memcpy(arguments + 1, argv, (count + 1) * sizeof *argv);
    return syscall(SYS_execve, starter, arguments, envp);
}
