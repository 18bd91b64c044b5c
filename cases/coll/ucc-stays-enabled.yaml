# At priority 5, ucc comes before basic on the world. The copy prefers ucc, which puts it after every
# fallback, so it is missing there only if it has switched itself off. Hiding the message does not mend that.
title: One failed enable of coll/ucc takes it away from all later communicators
issue: https://github.com/open-mpi/ompi/issues/9885
affected: [">=4.1.4,<4.2", ">=5.0.0rc1,<5.0.7rc2"]
defect: ucc-error-silenced
requires:
  components: [coll/ucc]

files:
  prog.py: |
    from array import array
    from mpi4py import MPI

    copy = MPI.COMM_WORLD.Dup(MPI.Info.Create({"ompi_comm_coll_preference": "ucc"}))
    total = array("i", [0])
    copy.Allreduce(array("i", [copy.rank + 1]), total)
    print(f"rank {copy.rank} sum {total[0]}")

run: >-
  mpirun -n 2 --bind-to none -x UCX_TLS=tcp,self --mca pml ob1
  --mca coll_ucc_priority 5 --mca coll_ucc_enable 1 python prog.py

symptom:
  ranks:
    all: {comms: {world: {failed: {contains: [ucc]}}, "1": {enabled: {lacks: [ucc]}}}}
expect:
  stdout: {lines: ["rank 0 sum 3", "rank 1 sum 3"]}
  ranks:
    all: {comms: {world: {enabled: {contains: [ucc]}}, "1": {coll: {allreduce: ucc}}}}
