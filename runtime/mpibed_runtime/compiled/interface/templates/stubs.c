/* The symbols of libmpi: a stub for each function, and the few functions that need nothing of the runtime. */
#include <stdint.h>
#include <time.h>

#include "mpi.h"

typedef intptr_t word;
int mpibed_enter(const char *name, word *words);

#define CALLER ((word) __builtin_return_address(0))

/* A second name for a function. It is weak, so that a profiling library can define its own. */
#ifdef __APPLE__
#define ALIAS(name, target) __asm__(".globl _" #name "\n.set _" #name ", _" #target);
#else
#define ALIAS(name, target) __asm__(".weak " #name "\n.set " #name ", " #target);
#endif
#define LOCAL static __attribute__((used))

static MPI_Fint to_fortran(void *handle, void *const *predefined, int count)
{
    for (int index = 0; index < count; index++)
        if (predefined[index] == handle)
            return index;
    return (word) handle & 1 ? (MPI_Fint) (word) handle : -1;
}

static void *to_c(MPI_Fint handle, void *const *predefined, int count)
{
    if (handle >= $first_dynamic)
        return (void *) (word) handle;
    return 0 <= handle && handle < count ? predefined[handle] : NULL;
}

/* mpi_f08's comparisons of handles. */
LOCAL int equal(MPI_Fint *a, MPI_Fint *b) { return *a == *b; }
LOCAL int unequal(MPI_Fint *a, MPI_Fint *b) { return *a != *b; }

$generated

MPI_Fint *MPI_F_STATUS_IGNORE = (MPI_Fint *) &mpi_fortran_status_ignore_;
MPI_Fint *MPI_F_STATUSES_IGNORE = (MPI_Fint *) &mpi_fortran_statuses_ignore_;
MPI_F08_status *MPI_F08_STATUS_IGNORE = (MPI_F08_status *) &mpi_f08_status_ignore;
MPI_F08_status *MPI_F08_STATUSES_IGNORE = (MPI_F08_status *) &mpi_f08_statuses_ignore;

/* As in Open MPI, time counts from the first call. */
double PMPI_Wtime(void)
{
    static struct timespec first;
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    if (!first.tv_sec && !first.tv_nsec)
        first = now;
    return (now.tv_sec - first.tv_sec) + (now.tv_nsec - first.tv_nsec) / 1e9;
}

double PMPI_Wtick(void)
{
    struct timespec tick;

    clock_getres(CLOCK_MONOTONIC, &tick);
    return tick.tv_sec + tick.tv_nsec / 1e9;
}

int PMPI_Pcontrol(const int level, ...) { return MPI_SUCCESS; }
LOCAL MPI_Aint aint_add(MPI_Aint *base, MPI_Aint *disp) { return *base + *disp; }
LOCAL MPI_Aint aint_diff(MPI_Aint *first, MPI_Aint *second) { return *first - *second; }

#define IN_FORTRAN(name, target) ALIAS(mpi_##name##_, target) ALIAS(pmpi_##name##_, target)
ALIAS(MPI_Wtime, PMPI_Wtime) IN_FORTRAN(wtime, PMPI_Wtime)
ALIAS(MPI_Wtick, PMPI_Wtick) IN_FORTRAN(wtick, PMPI_Wtick)
ALIAS(MPI_Pcontrol, PMPI_Pcontrol) IN_FORTRAN(pcontrol, PMPI_Pcontrol)
IN_FORTRAN(aint_add, aint_add) IN_FORTRAN(aint_diff, aint_diff)
/* A call to any function stops the compiler from keeping a buffer in registers. */
IN_FORTRAN(f_sync_reg, PMPI_Pcontrol)

#define SIZEOF(type, bytes) \
    void mpibed_sizeof_##type##bytes##_(void *x, int *size, int *ierror) { *size = bytes; if (ierror) *ierror = 0; }
SIZEOF(integer, 1) SIZEOF(integer, 2) SIZEOF(integer, 4) SIZEOF(integer, 8) SIZEOF(real, 4) SIZEOF(real, 8)
SIZEOF(complex, 8) SIZEOF(complex, 16) SIZEOF(logical, 4) SIZEOF(character, 1)

/* The predefined callbacks of attributes, first for C and then for Fortran. */
LOCAL int copy_none(void *old, int key, void *extra, void *in, void **out, int *flag) { return *flag = 0; }
LOCAL int copy_same(void *old, int key, void *extra, void *in, void **out, int *flag)
{
    *out = in;
    *flag = 1;
    return MPI_SUCCESS;
}
LOCAL int delete_none(void) { return MPI_SUCCESS; }

LOCAL void f_copy_none(int *old, int *key, void *extra, void *in, void *out, int *flag, int *ierror)
{
    *flag = *ierror = 0;
}
LOCAL void f_copy_same(int *old, int *key, void *extra, MPI_Aint *in, MPI_Aint *out, int *flag, int *ierror)
{
    *out = *in;
    *flag = 1;
    *ierror = MPI_SUCCESS;
}
void mpi_dup_fn_(int *old, int *key, int *extra, int *in, int *out, int *flag, int *ierror)
{
    *out = *in;
    *flag = 1;
    *ierror = MPI_SUCCESS;
}
LOCAL void f_delete_none(int *object, int *key, void *value, void *extra, int *ierror) { *ierror = 0; }

#define CALLBACKS(KIND, kind) \
    ALIAS(OMPI_C_MPI_##KIND##NULL_COPY_FN, copy_none) ALIAS(mpi_##kind##null_copy_fn_, f_copy_none) \
    ALIAS(OMPI_C_MPI_##KIND##NULL_DELETE_FN, delete_none) ALIAS(mpi_##kind##null_delete_fn_, f_delete_none) \
    ALIAS(OMPI_C_MPI_##KIND##DUP_FN, copy_same)
CALLBACKS(, ) CALLBACKS(COMM_, comm_) CALLBACKS(TYPE_, type_) CALLBACKS(WIN_, win_)
ALIAS(mpi_comm_dup_fn_, f_copy_same) ALIAS(mpi_type_dup_fn_, f_copy_same) ALIAS(mpi_win_dup_fn_, f_copy_same)
ALIAS(mpi_conversion_fn_null_, delete_none)
