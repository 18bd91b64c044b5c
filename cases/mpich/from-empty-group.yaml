# The call went on to make a communicator for a group with no members (fix a97b9dabd).
title: MPI_Comm_create_from_group crashes on the empty group
issue: https://github.com/pmodels/mpich/pull/7829
affected: {mpich: ">=4.1,<5.0.2"}
requires:
  target: real
  release: {mpich: ">=4.0"}

files:
  empty.c: |
    #include <mpi.h>
    #include <stdio.h>

    int main(int argc, char **argv)
    {
        MPI_Session session;
        MPI_Comm comm;
        setbuf(stdout, NULL);
        MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
        puts("creating");
        MPI_Comm_create_from_group(MPI_GROUP_EMPTY, "nobody", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
        puts(comm == MPI_COMM_NULL ? "got MPI_COMM_NULL" : "got a communicator");
        return MPI_Session_finalize(&session);
    }

run: |
  mpicc empty.c -o empty
  mpiexec -n 1 ./empty

symptom:
  signal: SIGSEGV
  stdout: {contains: creating, lacks: got}
expect:
  stdout: {lines: ["creating", "got MPI_COMM_NULL"]}
