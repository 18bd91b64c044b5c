title: Under pml/ucx a collective component gets no smsc endpoint for its peer
issue: https://github.com/open-mpi/ompi/issues/10342
affected: ">=5.0.0rc3,<5.0.0rc9"
defect: smsc-selected-by-btl-sm
requires:
  target: python
  release: ">=5.0.0rc3"

cluster:
  nics:
    ib0: {kind: infiniband}
  smsc: [xpmem, cma]

files:
  # Stands for the reporter's patched coll/sm.
  components/mca_coll_direct.py: |
    """coll/direct: a broadcast in which every rank copies straight out of the root."""
    from array import array

    from mpibed_runtime.coll.base.component import Component, Declined, Module, Offer
    from mpibed_runtime.smsc.base import Region, SmscFramework


    class Direct(Module):
        def module_enable(self):
            comm = self.comm
            self.keep_previous("bcast", "barrier")
            framework = comm.process.state(SmscFramework)
            self.smsc = framework.module or framework.select()
            peer = (comm.rank + 1) % comm.size
            if self.smsc is None or self.smsc.endpoint(comm.peers[peer]) is None:
                print(f"rank {comm.rank}: no smsc endpoint for rank {peer}")
                raise Declined("a peer has no smsc endpoint")
            print(f"rank {comm.rank}: has an smsc endpoint for rank {peer}")

        def bcast(self, buffer, root):
            region = array("Q", self.smsc.register(buffer))
            self.previous["bcast"](memoryview(region).cast("B"), root)
            if self.comm.rank != root:
                self.smsc.endpoint(self.comm.peers[root]).copy_from(buffer, Region(*region))
                print(f"rank {self.comm.rank}: a single copy returned {bytes(buffer)}")
            self.previous["barrier"]()


    class COMPONENT(Component):
        def comm_query(self, comm):
            if comm.label != "world":
                raise Declined("it serves only MPI_COMM_WORLD")
            return Offer(90, Direct(comm))
  prog.py: |
    from mpi4py import MPI

    world = MPI.COMM_WORLD
    world.Bcast(bytearray(b"from rank 0" if world.rank == 0 else 11), root=0)

run: mpirun -n 2 --mca pml ucx --mca mca_base_component_path components python prog.py

symptom:
  stdout:
    lines: ["rank 0: no smsc endpoint for rank 1", "rank 1: no smsc endpoint for rank 0"]
  ranks:
    all: {smsc: xpmem}   # the late selection itself succeeds
expect:
  stdout:
    contains:
      - "rank 0: has an smsc endpoint for rank 1"
      - "rank 1: has an smsc endpoint for rank 0"
      - "rank 1: a single copy returned b'from rank 0'"
  ranks:
    all: {smsc: xpmem}
