# HAN makes its second communicator within a node ("2") with the preference `sm,^han`. split_type dropped
# that key, so sm kept its low priority and tuned served both (fix 344129d773). Results stay right.
title: coll_han_allreduce_low_module=1 has no effect
issue: https://github.com/open-mpi/ompi/issues/10335
affected: ">=5.0.0rc4,<5.0.4rc1"
defect: comm-info-dropped
requires:
  components: [coll/han, coll/sm]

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
  mpirun --host n1:2,n2:2 --bind-to none --mca coll_han_priority 100 --mca coll_sm_priority 5
  --mca coll_han_allreduce_low_module 1 python prog.py

symptom:
  ranks:
    all: {comms: {"2": {failed: {contains: [sm]}, coll: {reduce: tuned, bcast: tuned}}}}
expect:
  stdout: {lines: ["rank 0 sum 10", "rank 1 sum 10", "rank 2 sum 10", "rank 3 sum 10"]}
  ranks:
    all:
      comms:
        world: {coll: {allreduce: han}}
        "1": {coll: {reduce: tuned, bcast: tuned}}
        "2": {coll: {reduce: sm, bcast: sm}}
