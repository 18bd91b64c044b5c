/* Puts the node's emulated devices at /sys/class/infiniband, where no back end can mount anything.
 *
 * Open MPI reads the name of a device's driver there, and ibstat reads everything. */
#undef _FILE_OFFSET_BITS
#include "rdma.h"

static const char class[] = "/sys/class/infiniband";

static const char *redirected(const char *path, char other[static PATH_MAX], void *caller)
{
    if (!path || !starts_with(path, class))
        return path;
    const char *rest = path + strlen(class);
    if ((*rest && *rest != '/') || drives_hardware(library_at(caller)))
        return path;
    node_path(other, "infiniband", rest);
    return other;
}

/* Every argument and result of these functions fits a register, so one type serves for all. The assembler's
 * names keep them apart from the declarations in the C library's headers. */
typedef long function(long, long, long, long, long);

#define WRAP(name, path)                                                              \
    long wrapped_##name(long a, long b, long c, long d, long e) __asm__(#name);       \
    long wrapped_##name(long a, long b, long c, long d, long e)                       \
    {                                                                                 \
        static function *real;                                                        \
        char other[PATH_MAX];                                                         \
        if (!real)                                                                    \
            real = dlsym(RTLD_NEXT, #name);                                           \
        path = (long)redirected((const char *)path, other, __builtin_return_address(0)); \
        return real(a, b, c, d, e);                                                   \
    }

WRAP(open, a) WRAP(open64, a) WRAP(__open_2, a) WRAP(openat, b) WRAP(openat64, b)
WRAP(fopen, a) WRAP(fopen64, a)
WRAP(opendir, a) WRAP(scandir, a) WRAP(scandir64, a) WRAP(chdir, a)
WRAP(readlink, a) WRAP(__readlink_chk, a) WRAP(readlinkat, b)
WRAP(access, a) WRAP(eaccess, a) WRAP(faccessat, b)
WRAP(stat, a) WRAP(stat64, a) WRAP(lstat, a) WRAP(lstat64, a) WRAP(fstatat, b) WRAP(fstatat64, b) WRAP(statx, b)
WRAP(getxattr, a) WRAP(lgetxattr, a) WRAP(listxattr, a) WRAP(llistxattr, a)

/* mtl/psm2 looks for its device files as it opens. On real Omni-Path it would then win, so what follows here
 * is not what the reporter saw. */
long wrapped_glob(long pattern, long b, long c, long d, long e) __asm__("glob");
long wrapped_glob(long pattern, long b, long c, long d, long e)
{
    if (starts_with((const char *)pattern, "/dev/hfi1_") && !drives_hardware(CALLER))
        EACH_DEVICE(device)
            if (strcmp(device->provider, "psm2") == 0)
                needs_real_rdma("mtl/psm2", ". Leave it out with --mca mtl ^psm2");
    return ((function *)dlsym(RTLD_NEXT, "glob"))(pattern, b, c, d, e);
}
