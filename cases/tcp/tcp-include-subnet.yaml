# The lookup of a subnet stopped at its first match (fix c4f047d62e).
title: A subnet in btl_tcp_if_include selects one interface only
issue: https://github.com/open-mpi/ompi/pull/9681
affected: "<4.1.3"
defect: tcp-subnet-first-match
series: "4.1"
requires:
  network: true

cluster:
  nodes: 2
  nics:
    eth0: {subnet: 10.7.0.0/24}
    eth1: {subnet: 10.7.1.0/24}

files:
  prog.py: |
    """Send 32 MiB to another node and list the interfaces that carried over 1 MiB."""
    from mpi4py import MPI


    def sent():
        with open("/proc/net/dev") as table:
            rows = [line.replace(":", " ").split() for line in table][2:]
        return {row[0]: int(row[9]) for row in rows}


    world = MPI.COMM_WORLD
    before, data = sent(), bytearray(8 << 20)
    for _ in range(4):
        world.Send(data, 1) if world.rank == 0 else world.Recv(data, 0)
    world.Barrier()
    if world.rank == 0:
        print("used:", sorted(nic for nic, n in sent().items() if n - before[nic] > 1 << 20))

run: |
  mpirun --bind-to none --host n1,n2 -n 2 --mca pml ob1 --mca btl self,tcp \
    --mca btl_tcp_if_include 10.7.0.0/16 python prog.py

symptom:
  stdout: {lines: ["used: ['eth0']"]}
  nics:
    n1: {eth1: {used: false}}
expect:
  stdout: {lines: ["used: ['eth0', 'eth1']"]}
  nics:
    n1: {eth0: {used: true}, eth1: {used: true}}
