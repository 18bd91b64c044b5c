# The rank of the remote leader was used without a look at the size of its group (fix 379628650).
title: MPI_Intercomm_create_from_groups crashes on a remote leader that does not exist
issue: https://github.com/open-mpi/ompi/issues/12906
affected: ">=5.0.0,<5.0.7"
requires:
  release: ">=5.0"

files:
  leader.c: |
    #include <mpi.h>
    #include <stdio.h>

    int main(int argc, char **argv)
    {
        int rank;
        MPI_Session session;
        MPI_Group world, own, other;
        MPI_Comm inter;
        MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_RETURN, &session);
        MPI_Group_from_session_pset(session, "mpi://WORLD", &world);
        MPI_Group_rank(world, &rank);
        MPI_Group_incl(world, 1, &rank, &own);
        MPI_Group_excl(world, 1, &rank, &other);
        /* The other group has one member, so it has no rank 1. */
        int code = MPI_Intercomm_create_from_groups(own, 0, other, 1, "pair", MPI_INFO_NULL, MPI_ERRORS_RETURN,
                                                    &inter);
        puts(code == MPI_SUCCESS ? "accepted" : "refused");
        return MPI_Session_finalize(&session);
    }

run: |
  mpicc leader.c -o leader
  mpirun -n 2 ./leader

symptom:
  signal: SIGSEGV
  stderr: {contains: intercomm_create_from_groups}
expect:
  stdout: {lines: ["refused", "refused"]}
