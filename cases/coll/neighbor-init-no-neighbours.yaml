# The check of the arguments refused null arrays, even those of no items (fix a83603765).
title: MPI_Neighbor_alltoallv_init rejects null arrays on a rank with no neighbours
issue: https://github.com/open-mpi/ompi/issues/12037
affected: ">=5.0.0,<5.0.4"
requires:
  release: ">=5.0"

files:
  alone.c: |
    #include <mpi.h>
    #include <stdio.h>

    int main(int argc, char **argv)
    {
        int none[1] = {0};
        MPI_Comm graph;
        MPI_Request request;
        MPI_Init(&argc, &argv);
        MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 0, none, none, 0, none, none, MPI_INFO_NULL, 0, &graph);
        MPI_Comm_set_errhandler(graph, MPI_ERRORS_RETURN);
        int code = MPI_Neighbor_alltoallv_init(NULL, NULL, NULL, MPI_INT, NULL, NULL, NULL, MPI_INT, graph,
                                               MPI_INFO_NULL, &request);
        puts(code == MPI_SUCCESS ? "MPI_SUCCESS" : code == MPI_ERR_ARG ? "MPI_ERR_ARG" : "other");
        if (code == MPI_SUCCESS)
            MPI_Request_free(&request);
        MPI_Comm_free(&graph);
        return MPI_Finalize();
    }

run: |
  mpicc alone.c -o alone
  mpirun -n 1 ./alone

symptom:
  stdout: {lines: ["MPI_ERR_ARG"]}
expect:
  stdout: {lines: ["MPI_SUCCESS"]}
