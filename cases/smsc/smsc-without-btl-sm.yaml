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
  # Takes the place of coll/sm, which the reporter had patched to use smsc.
  components/mca_coll_sm.py: |
    """A broadcast in which every rank copies straight out of the root."""
    from array import array

    from mpibed_runtime.coll.base.component import Component, Declined, Module, Offer
    from mpibed_runtime.coll.sm import PRIORITY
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
            self.previous["barrier"]()


    class COMPONENT(Component):
        def comm_query(self, comm):
            if comm.label != "world":
                raise Declined("it serves only MPI_COMM_WORLD")
            return Offer(self.process.variables.get(PRIORITY), Direct(comm))

# The first job is the reporter's. The second checks the data.
run: |
  export OMPI_MCA_mca_base_component_path=components
  mpirun -n 2 --mca coll basic,libnbc,sm --mca coll_sm_priority 100 --mca smsc xpmem --mca pml ucx osu_bcast
  mpirun -n 2 --mca coll basic,libnbc,sm --mca coll_sm_priority 100 --mca smsc xpmem --mca pml ucx osu_bcast -c -m 8
timeout: 120

symptom:
  stdout:
    contains: ["rank 0: no smsc endpoint for rank 1", "rank 1: no smsc endpoint for rank 0"]
    lacks: has an smsc endpoint
  ranks:
    all: {smsc: xpmem, comms: {world: {coll: {bcast: basic}}}}   # the late selection itself succeeds
expect:
  stdout:
    contains: ["rank 0: has an smsc endpoint for rank 1", "rank 1: has an smsc endpoint for rank 0"]
    matches: ['^1048576 +[0-9.]+$', '^8 +[0-9.]+ +Pass$']
    lacks: no smsc endpoint
  ranks:
    all: {smsc: xpmem, comms: {world: {coll: {bcast: sm}}}}
