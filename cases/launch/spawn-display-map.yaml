# The key was half converted: it went to the code for qualifiers of --map-by, with no value (fix 4ff24834a9).
title: MPI_Comm_spawn crashes on the info key display_map
issue: https://github.com/open-mpi/ompi/pull/12015
affected: ">=5.0.0,<5.0.1"
requires:
  target: real
  release: ">=3.1"

files:
  spawn.c: |
    #include <mpi.h>

    int main(int argc, char **argv)
    {
        MPI_Comm other;
        MPI_Info info;
        MPI_Init(&argc, &argv);
        MPI_Comm_get_parent(&other);
        if (other == MPI_COMM_NULL) {
            MPI_Info_create(&info);
            MPI_Info_set(info, "display_map", "true");
            MPI_Comm_spawn(argv[0], MPI_ARGV_NULL, 1, info, 0, MPI_COMM_SELF, &other, MPI_ERRCODES_IGNORE);
            MPI_Info_free(&info);
        }
        MPI_Comm_disconnect(&other);
        return MPI_Finalize();
    }

run: |
  mpicc spawn.c -o spawn
  mpirun -n 1 ./spawn

symptom:
  exit: 139
  output: {matches: "Deprecated key: +display_map"}
expect:
  stdout: {contains: "JOB MAP"}
