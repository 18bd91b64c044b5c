# After it refused the mode, ompio closed the file with a barrier on a communicator that it had not made yet
# (fix 686709428).
title: MPI_File_open crashes on an access mode that it should refuse
issue: https://github.com/open-mpi/ompi/issues/9083
affected: "<4.1.2"

files:
  amode.c: |
    #include <mpi.h>
    #include <stdio.h>

    int main(int argc, char **argv)
    {
        int class;
        MPI_File file;
        MPI_Init(&argc, &argv);
        MPI_Error_class(MPI_File_open(MPI_COMM_WORLD, "data", MPI_MODE_CREATE, MPI_INFO_NULL, &file), &class);
        puts(class == MPI_ERR_AMODE ? "MPI_ERR_AMODE" : "other");
        return MPI_Finalize();
    }

run: |
  mpicc amode.c -o amode
  mpirun -n 1 ./amode

symptom:
  signal: SIGSEGV
  stderr: {contains: ompio_file_close}
expect:
  stdout: {lines: ["MPI_ERR_AMODE"]}
