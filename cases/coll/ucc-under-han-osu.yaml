# ucc-under-han with the reporter's own command. The benchmark starts with a barrier, for which HAN makes two
# other communicators first, so here the one that prefers libnbc is "5". Real 5.0.6 hangs after the message.
title: coll/ucc fails to enable under HAN in osu_allreduce
issue: https://github.com/open-mpi/ompi/issues/9885
affected: [">=4.1.4,<4.2", ">=5.0.0rc1,<5.0.7rc2"]
defect: ucc-needs-all-fallbacks
requires:
  components: [coll/han, coll/ucc, pml/ucx]

cluster:
  nodes: 2

files:
  .openmpi/mca-params.conf: |
    # As on the reporter's cluster.
    coll_han_priority = 60
    coll_ucc_priority = 50
    coll_ucc_enable = 1
    # The two series break the tie between basic and libnbc differently.
    coll_basic_priority = 9
    # These nodes have only TCP.
    opal_common_ucx_tls = any
    opal_common_ucx_devices = any
    mca_base_env_list = UCX_TLS=tcp,self

run: $(which mpirun) --host n1:2,n2:2 --mca coll libnbc,basic,ucc,han --mca pml ucx osu_allreduce
timeout: 120

symptom:
  stderr: {contains: mca_coll_ucc_save_coll_handlers failed}
  ranks:
    all: {comms: {"5": {enabled: [basic, libnbc], failed: [ucc]}}}
expect:
  stderr: {lacks: mca_coll_ucc_save_coll_handlers failed}
  stdout: {matches: '^1048576 +[0-9.]+$'}
  ranks:
    all: {comms: {world: {coll: {allreduce: han}}, "5": {enabled: [basic, ucc, libnbc]}}}
