# The name of the file was copied into a buffer of fixed size. A build with _FORTIFY_SOURCE aborts there.
title: MPI_File_open aborts on a long path
issue: https://github.com/open-mpi/ompi/issues/13565
affected: "<5.0.10"
defect: lock-test-fixed-buffer
requires:
  release: {openmpi: ">=3.1.2", mpich: ">=3.2"}  # the build of 3.1.0 overflows with no message

files:
  deep.cpp: |
    #include <mpi.h>
    #include <cstdio>
    #include <string>

    int main (int argc, char** argv)
    {
       MPI_Init(&argc, &argv);
       std::string name;
       for (int i = 0; i < 300; i++) name += "./";
       name += "field.dat";
       MPI_File out;
       int rc = MPI_File_open(MPI_COMM_WORLD, name.c_str(), MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &out);
       std::printf("open returned %d\n", rc);
       if (rc == MPI_SUCCESS) MPI_File_close(&out);
       MPI_Finalize();
    }

run: |
  mpicxx deep.cpp -o deep
  mpirun -n 1 ./deep

symptom:
  signal: SIGABRT
  stderr: {contains: "buffer overflow detected"}
expect:
  stdout: {lines: ["open returned 0"]}
