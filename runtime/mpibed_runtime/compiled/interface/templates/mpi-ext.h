/* Open MPI's extensions. The runtime lacks them: each function ends the job with its name. */
#ifndef MPIBED_MPI_EXT_H
#define MPIBED_MPI_EXT_H

#include "mpi.h"

#ifdef __cplusplus
extern "C" {
#endif

#define OMPI_HAVE_MPI_EXT 1
#define OMPI_HAVE_MPI_EXT_AFFINITY 1
#define OMPI_HAVE_MPI_EXT_FTMPI 1

#define MPIX_CUDA_AWARE_SUPPORT 0
#define MPIX_ROCM_AWARE_SUPPORT 0
#define MPIX_Query_cuda_support() 0
#define MPIX_Query_rocm_support() 0

#define MPIX_ERR_PROC_FAILED MPI_ERR_PROC_FAILED
#define MPIX_ERR_PROC_FAILED_PENDING MPI_ERR_PROC_FAILED_PENDING
#define MPIX_ERR_REVOKED MPI_ERR_REVOKED

int MPIX_Comm_revoke(MPI_Comm);
int MPIX_Comm_is_revoked(MPI_Comm, int *);
int MPIX_Comm_shrink(MPI_Comm, MPI_Comm *);
int MPIX_Comm_failure_ack(MPI_Comm);
int MPIX_Comm_failure_get_acked(MPI_Comm, MPI_Group *);
int MPIX_Comm_get_failed(MPI_Comm, MPI_Group *);
int MPIX_Comm_ack_failed(MPI_Comm, int, int *);
int MPIX_Comm_agree(MPI_Comm, int *);
int MPIX_Comm_iagree(MPI_Comm, int *, MPI_Request *);

#define OMPI_AFFINITY_STRING_MAX 1024
typedef enum { OMPI_AFFINITY_RSRC_STRING_FMT, OMPI_AFFINITY_LAYOUT_FMT } ompi_affinity_fmt_t;
int OMPI_Affinity_str(ompi_affinity_fmt_t, char *, char *, char *);

/* Open MPI 4 has the persistent collectives under these names. */
#define OMPI_HAVE_MPI_EXT_PCOLLREQ 1
#define MPIX_Barrier_init MPI_Barrier_init
#define MPIX_Bcast_init MPI_Bcast_init
#define MPIX_Gather_init MPI_Gather_init
#define MPIX_Gatherv_init MPI_Gatherv_init
#define MPIX_Scatter_init MPI_Scatter_init
#define MPIX_Scatterv_init MPI_Scatterv_init
#define MPIX_Allgather_init MPI_Allgather_init
#define MPIX_Allgatherv_init MPI_Allgatherv_init
#define MPIX_Alltoall_init MPI_Alltoall_init
#define MPIX_Alltoallv_init MPI_Alltoallv_init
#define MPIX_Alltoallw_init MPI_Alltoallw_init
#define MPIX_Reduce_init MPI_Reduce_init
#define MPIX_Allreduce_init MPI_Allreduce_init
#define MPIX_Reduce_scatter_init MPI_Reduce_scatter_init
#define MPIX_Reduce_scatter_block_init MPI_Reduce_scatter_block_init
#define MPIX_Scan_init MPI_Scan_init
#define MPIX_Exscan_init MPI_Exscan_init
#define MPIX_Neighbor_allgather_init MPI_Neighbor_allgather_init
#define MPIX_Neighbor_allgatherv_init MPI_Neighbor_allgatherv_init
#define MPIX_Neighbor_alltoall_init MPI_Neighbor_alltoall_init
#define MPIX_Neighbor_alltoallv_init MPI_Neighbor_alltoallv_init
#define MPIX_Neighbor_alltoallw_init MPI_Neighbor_alltoallw_init

#ifdef __cplusplus
}
#endif
#endif
