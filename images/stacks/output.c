/* output.so keeps each rank's output apart, for `--keep`. The ranks' own streams stay as they are.
 *
 * A rank leaves a link in $MPIBED_OUTPUT that is named for its parent and its pipe or terminal. What that
 * parent reads from there, it also appends to the file that the link leads to: <job>.<rank>.<stream>. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "rank.h"

enum { SPARE_BYTES = 256 << 20, PTY_MAJOR = 136 };

static char directory[PATH_MAX / 2], host[256];
static bool may_read_ranks;

/* Both ends of a pipe have one inode, and both ends of a terminal know its number. */
static bool link_of(int file, pid_t reader, char path[static PATH_MAX])
{
    struct stat status;
    unsigned number;
    if (syscall(SYS_fstat, file, &status) != 0)
        return false;
    if (S_ISFIFO(status.st_mode))
        number = status.st_ino;
    else if (S_ISCHR(status.st_mode) && major(status.st_rdev) == PTY_MAJOR)
        number = minor(status.st_rdev);
    else if (!S_ISCHR(status.st_mode) || ioctl(file, TIOCGPTN, &number) != 0)
        return false;
    const char *kind = S_ISFIFO(status.st_mode) ? "pipe" : "terminal";
    return snprintf(path, PATH_MAX, "%s/.%s.%d.%s%u", directory, host, reader, kind, number) > 0;
}

static void begin_rank(const char *rank)
{
    char job[200], name[PATH_MAX], path[PATH_MAX];
    /* Hydra gives a job no name, so probe.c does. */
    const char *names[] = {getenv("PMIX_NAMESPACE"), getenv("MPIBED_LAUNCHER"), getenv("MPIBED_STEP")};
    snprintf(job, sizeof job, "%s-%s", names[0] ?: names[1] ?: names[2] ?: "", getenv("MPIBED_PROXY") ?: "");
    for (char *slash; (slash = strchr(job, '/'));)
        *slash = '-';
    for (int file = 2; file >= 1; file--) { /* if both are one pipe, it counts as standard output */
        snprintf(name, sizeof name, "%s/%s.%s.%s", directory, job, rank, file == 1 ? "stdout" : "stderr");
        /* A rank's children inherit its variables. Only the first process, which makes the file, is the rank. */
        int made = open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
        if (made >= 0 && close(made) == 0 && link_of(file, getppid(), path)) {
            unlink(path);
            syscall(SYS_symlinkat, name, AT_FDCWD, path);
        }
    }
}

__attribute__((constructor)) static void begin(void)
{
    int saved = errno;
    snprintf(directory, sizeof directory, "%s", getenv("MPIBED_OUTPUT") ?: "");
    gethostname(host, sizeof host - 1);
    may_read_ranks = *directory && !rank_number();
    if (*directory && rank_number() && !getenv("MPIBED_PMIX_SERVER")) /* the runtime's daemon keeps its own */
        begin_rank(rank_number());
    errno = saved;
}

static void keep(int from, const void *data, size_t length)
{
    char path[PATH_MAX];
    struct statvfs disk;
    int file = link_of(from, getpid(), path) ? open(path, O_WRONLY | O_APPEND | O_CLOEXEC) : -1;
    if (file < 0)
        return;
    /* A full disk would fail the job. */
    bool has_room = fstatvfs(file, &disk) == 0 && disk.f_bavail * disk.f_frsize > SPARE_BYTES;
    if (!has_room || write(file, data, length) != length) {
        unlink(path);
        snprintf(path, sizeof path, "%s/cut", directory);
        close(open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
    }
    close(file);
}

__attribute__((visibility("default"))) ssize_t read(int file, void *data, size_t size)
{
    static __typeof__(read) *next;
    if (!next)
        next = dlsym(RTLD_NEXT, "read");
    ssize_t length = next(file, data, size);
    if (length > 0 && may_read_ranks) {
        int saved = errno;
        keep(file, data, length);
        errno = saved;
    }
    return length;
}

/* A fortified build calls this one. */
__attribute__((visibility("default"))) ssize_t __read_chk(int file, void *data, size_t size, size_t room)
{
    if (size > room)
        abort();
    return read(file, data, size);
}
