# The fix demotes osc/ucx and does not disable it: the user's 11 beats osc/pt2pt's 10.
# The first attempt at the fix bids 19 whatever the user says.
title: osc_ucx_priority=11 brings osc/ucx back on Omni-Path
issue: https://github.com/open-mpi/ompi/pull/10448
series: "4.1"
defect: osc-ucx-fixed-19
requires:
  components: [osc/ucx, osc/pt2pt]

cluster:
  nodes: 2
  nics:
    eth0: {}
    hfi1_0: {kind: omnipath}

files:
  window.py: |
    import mpi4py
    mpi4py.rc.threads = False  # osc/pt2pt refuses MPI_THREAD_MULTIPLE
    from mpi4py import MPI

    MPI.Win.Create(bytearray(8), comm=MPI.COMM_WORLD).Free()

run: mpirun --host n1,n2 --mca osc_ucx_priority 11 --mca opal_common_ucx_verbose 2 python window.py

symptom:
  stderr: {matches: 'osc_ucx_component\.c:\d+ returning priority 19'}
  ranks:
    all: {windows: [ucx]}
expect:
  stderr: {lacks: "osc_ucx_component.c:"}  # it prints a priority only when it picks one itself
  ranks:
    all: {windows: [ucx]}
