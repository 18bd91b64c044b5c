/* Makes core files, if the folder $MPIBED_STACKS/cores exists. Each goes into a folder <host>.<pid> there.
 *
 * The core is that of a copy of the process. So the job's status never says "core dumped", no file turns up
 * among the job's own, and the launcher cannot cut the dump short. A copy has only the thread that crashed. */
#include "stacks.h"

#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

enum { MOST_CORES = 4 };

/* Ranks run in parallel, and a handler that raises its signal again brings one here twice. */
static bool enter_own_folder(pid_t pid)
{
    static char host[256], name[sizeof host + 16];
    int cores = open_in_directory("cores", O_PATH);
    gethostname(host, sizeof host - 1);
    snprintf(name, sizeof name, "%s.%d", host, pid);
    if (cores < 0 || fchdir(cores) != 0 || mkdir(name, 0700) != 0)
        return false;
    for (char slot[] = ".0"; slot[1] < '0' + MOST_CORES; slot[1]++)
        if (mkdir(slot, 0700) == 0)
            return chdir(name) == 0;
    return false;
}

/* Any other pattern sends cores to a program or a folder of the host's, which are not ours to fill. */
static bool kernel_dumps_here(void)
{
    static char pattern[256];
    int file = open("/proc/sys/kernel/core_pattern", O_RDONLY);
    long length = syscall(SYS_read, file, pattern, sizeof pattern - 1);
    return length > 1 && !strchr("|@", *pattern) && !strchr(pattern, '/');
}

/* The nodes' disk must not fill up, which would make the run an error. */
static bool allow_core(void)
{
    struct statvfs disk;
    struct rlimit limit;
    if (statvfs(".", &disk) != 0 || getrlimit(RLIMIT_CORE, &limit) != 0)
        return false;
    limit.rlim_cur = disk.f_bavail * disk.f_frsize / (MOST_CORES + 1);
    return setrlimit(RLIMIT_CORE, &limit) == 0;
}

/* The harness attaches gdb once the script has ended. gdb makes the file `attached`, and takes the signal that follows. */
static void wait_for_gdb(void)
{
    static char name[32];
    snprintf(name, sizeof name, "%ld.waiting", syscall(SYS_getpid));
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY, 0, 0, 0);
    close(open(name, O_WRONLY | O_CREAT, 0600));
    close(0); /* the lock */
    while (access("attached", F_OK) != 0)
        nanosleep(&(struct timespec){.tv_nsec = 50000000}, NULL);
}

bool fork_for_core(const struct event *event)
{
    if (!enter_own_folder(event->pid) || syscall(SYS_clone, 0, 0, 0, 0, 0) != 0)
        return false;
    if (!kernel_dumps_here() || !allow_core())
        wait_for_gdb();
    return true;
}
