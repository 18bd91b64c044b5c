# When a peer's port refused the connection, btl/tcp warned, and did not tell the pml. So the send never ended.
# 5.0 has the fix, b7be64482a.
title: A job hangs when a firewall refuses the connections of btl/tcp
issue: https://github.com/open-mpi/ompi/issues/85
affected: "<5.0.0"
requires:
  network: true

cluster:
  nodes: 2

files:
  meet.py: |
    from mpi4py import MPI

    MPI.COMM_WORLD.Barrier()

# The daemons use other ports, so the launch works.
run: |
  fault block n1 2000-2015 --reject
  fault block n2 2000-2015 --reject
  export OMPI_MCA_btl_tcp_port_min_v4=2000 OMPI_MCA_btl_tcp_port_range_v4=16
  mpirun --host n1,n2 -n 2 --mca pml ob1 --mca btl self,tcp python meet.py
timeout: 15

symptom:
  hang: true
  output: {contains: failed to TCP connect to a peer}
expect:
  exit: nonzero
  output: {contains: Connection refused}
