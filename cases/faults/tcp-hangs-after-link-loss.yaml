# When the kernel gave up on a connection, btl/tcp printed the error and did not tell the pml. 5.0 has the fix,
# b7be64482a.
title: A job hangs when the link of btl/tcp is lost
issue: https://github.com/open-mpi/ompi/pull/5700
affected: "<5.0.0"
requires:
  network: true

cluster:
  nodes: 2
  nics: {eth0: {}, eth1: {}}
  sysctl: {net.ipv4.tcp_retries2: 2}  # or the kernel would try for a quarter of an hour

files:
  steps.py: |
    import itertools
    from mpi4py import MPI

    world = MPI.COMM_WORLD
    for step in itertools.count():
        world.Barrier()
        if step == 2 and world.rank == 0:
            print("step 2", flush=True)

# The daemons still have eth0, so only the ranks can notice.
run: |
  fault link-down n2:eth1 --when "step 2"
  mpirun --host n1,n2 -n 2 --mca pml ob1 --mca btl self,tcp --mca btl_tcp_if_include eth1 python steps.py
timeout: 15

symptom:
  hang: true
  stderr: {matches: "(readv|writev) (failed|error)"}
expect:
  exit: nonzero
  output: {matches: "timed out|unreachable|No route to host"}
