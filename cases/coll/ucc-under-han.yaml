# HAN's communicator between nodes ("3") prefers libnbc, so ucc is enabled before it and finds no
# iallreduce to fall back on (fix 6c0f36cf9a). Real 5.0.6 hangs after the message.
# basic is set just below libnbc, because the two series break their tie at priority 10 differently.
title: coll/ucc fails to enable on HAN's sub-communicator and switches itself off
issue: https://github.com/open-mpi/ompi/issues/9885
affected: [">=4.1.4,<4.2", ">=5.0.0rc1,<5.0.7rc2"]
defect: ucc-needs-all-fallbacks
requires:
  components: [coll/han, coll/ucc]

cluster:
  nodes: 2

files:
  prog.py: |
    from array import array
    from mpi4py import MPI

    world = MPI.COMM_WORLD
    total = array("i", [0])
    world.Allreduce(array("i", [world.rank + 1]), total)
    print(f"rank {world.rank} sum {total[0]}")

run: >-
  mpirun --host n1:2,n2:2 --bind-to none -x UCX_TLS=tcp,self --mca pml ob1
  --mca coll libnbc,basic,han,ucc --mca coll_basic_priority 9 --mca coll_han_priority 60
  --mca coll_ucc_priority 50 --mca coll_ucc_enable 1 python prog.py
timeout: 120  # UCC spins, so on a busy machine each step of its set-up waits for a turn

symptom:
  stderr: {contains: mca_coll_ucc_save_coll_handlers failed}
  ranks:
    all: {comms: {"3": {enabled: [basic, libnbc], failed: [ucc]}}}
expect:
  stderr: {lacks: mca_coll_ucc_save_coll_handlers failed}
  stdout: {lines: ["rank 0 sum 10", "rank 1 sum 10", "rank 2 sum 10", "rank 3 sum 10"]}
  ranks:
    all:
      comms:
        world: {enabled: [basic, libnbc, ucc, han]}
        "1": {enabled: [basic, libnbc, ucc]}
        "2": {enabled: [basic, libnbc, ucc]}
        "3": {enabled: [basic, ucc, libnbc]}
        "4": {enabled: [basic, libnbc, ucc]}
