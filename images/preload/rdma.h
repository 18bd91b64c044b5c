/* The RDMA devices of this node, for the libraries that emulate them. targets/_real/fabrics.py writes
 * $MPIBED_FABRIC/<node>/devices, and beside it the folder that stands for /sys/class/infiniband.
 *
 * The node goes by its host name, since srun gives every node the first one's variables. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { MOST_DEVICES = 32 };

/* One line of the file. A device that UCX or libfabric would not offer has "-" for their words. */
struct device { const char *name, *nic, *transports, *provider, *fabric, *domain; };

static inline void node_path(char path[static PATH_MAX], const char *folder, const char *file)
{
    char host[256] = "";
    gethostname(host, sizeof host - 1);
    snprintf(path, PATH_MAX, "%s/%s/%s%s", getenv("MPIBED_FABRIC") ?: "/nonexistent", host, folder, file);
}

static inline char *read_text(const char *path, char *text, size_t size)
{
    int file = syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
    ssize_t length = file < 0 ? 0 : read(file, text, size - 1);
    text[length < 0 ? 0 : length] = '\0';
    if (file >= 0)
        close(file);
    return text;
}

static struct device device_table[MOST_DEVICES + 1];

static inline void read_devices(void)
{
    static char text[MOST_DEVICES * 256];
    char path[PATH_MAX], *rest = text;
    node_path(path, "", "devices");
    read_text(path, text, sizeof text);
    for (struct device *each = device_table; each < device_table + MOST_DEVICES && rest && *rest; each++) {
        const char **words[] = {&each->name, &each->nic, &each->transports, &each->provider, &each->fabric, &each->domain};
        for (size_t i = 0; i < sizeof words / sizeof *words; i++)
            *words[i] = strsep(&rest, " \n");
    }
}

/* The list ends with a device that has no name. */
static inline const struct device *devices(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_devices);
    return device_table;
}

#define EACH_DEVICE(each) for (const struct device *each = devices(); each->name; each++)

static inline bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

static inline const char *library_at(void *address)
{
    Dl_info found;
    if (!dladdr(address, &found) || !found.dli_fname)
        return "";
    return strrchr(found.dli_fname, '/') ? strrchr(found.dli_fname, '/') + 1 : found.dli_fname;
}

#define CALLER library_at(__builtin_return_address(0))

/* These libraries would drive a device themselves, and fail. They must find none. */
static inline bool drives_hardware(const char *library)
{
    static const char *const starts[] = {"libuc", "libfabric", "librdmacm", "libpsm", "libhcoll", "libsharp", "libmxm"};
    for (size_t i = 0; i < sizeof starts / sizeof *starts; i++)
        if (starts_with(library, starts[i]))
            return true;
    return strstr(library, "-fi.so") != NULL;
}

/* Python loads an MPI privately, so RTLD_NEXT would not find the libraries that came with it. */
static inline void *function_of(const char *library, const char *name)
{
    void *handle = dlopen(library, RTLD_LAZY | RTLD_NOLOAD);
    return handle ? dlsym(handle, name) : NULL;
}

/* Leave the reason to skip the run where targets/_real/probed.py finds it, and tell the user once. */
static inline void needs_real_rdma(const char *what, const char *advice)
{
    static const char reason[] = "%s%s needs real RDMA hardware, which is not emulated%s\n";
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/rdma.lacking", getenv("MPIBED_TRACE") ?: "/nonexistent");
    int file = syscall(SYS_openat, AT_FDCWD, path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (file < 0 && errno == EEXIST)
        return;
    if (file >= 0) {
        dprintf(file, reason, "", what, advice);
        close(file);
    }
    dprintf(STDERR_FILENO, reason, "mpibed: ", what, advice);
}
