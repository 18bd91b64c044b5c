# strtok cut up the variable in the environment itself, so the next launch found one word (fix 11c682a34e).
title: A spawn's ssh gets only the first word of HYDRA_LAUNCHER_EXTRA_ARGS
issue: https://github.com/pmodels/mpich/pull/5895
affected: {mpich: "<4.1"}
requires:
  release: {mpich: ">=3.2"}

cluster:
  nodes: 3

files:
  noting-ssh: |
    #!/bin/sh
    options=
    until [ "$1" = n2 ] || [ "$1" = n3 ]; do options="$options $1"; shift; done
    echo "$1:$options" >> calls
    exec ssh "$@"
  spawn.c: |
    #include <mpi.h>

    int main(int argc, char **argv)
    {
        MPI_Comm other;
        MPI_Init(&argc, &argv);
        MPI_Comm_get_parent(&other);
        if (other == MPI_COMM_NULL)
            MPI_Comm_spawn(argv[0], MPI_ARGV_NULL, 1, MPI_INFO_NULL, 0, MPI_COMM_SELF, &other,
                           MPI_ERRCODES_IGNORE);
        MPI_Comm_disconnect(&other);
        return MPI_Finalize();
    }

run: |
  mpicc spawn.c -o spawn
  export HYDRA_LAUNCHER_EXTRA_ARGS="-q -p 22"
  mpiexec -launcher ssh -launcher-exec "$PWD/noting-ssh" -hosts n2,n3 -n 1 ./spawn >&2 && cat calls

symptom:
  stdout: {lines: ["n2: -x -q -p 22", "n3: -x -q"]}
expect:
  stdout: {lines: ["n2: -x -q -p 22", "n3: -x -q -p 22"]}
