def test_components_and_variables_of_each_series(mpi):
    script = """
ompi_info; echo ==
OMPI_MCA_osc_ucx_priority=11 ompi_info --param osc all --level 9; echo ==
ompi_info --all --parsable --mca coll_han_priority 7; echo ==
ompi_info --version
"""
    listing, osc, parsable, version = mpi(script, target="python@4.1").stdout.split("==")
    assert "MCA btl: vader" in listing
    assert "MCA osc: pt2pt" in listing
    assert "smsc" not in listing
    assert '"osc_ucx_priority" (current value: "11", data source: environment' in osc
    assert '"osc_rdma_priority" (current value: "101", data source: default' in osc
    assert '"osc_ucx_tls" (current value: "rc_verbs,' in osc
    assert "osc_sm_priority" not in osc
    assert "coll" not in osc
    assert "mca:btl:vader:param:btl_vader_eager_limit:value:4096\n" in parsable
    assert "mca:coll:han:param:coll_han_priority:value:7\n" in parsable
    assert "mca:coll:han:param:coll_han_priority:source:command line\n" in parsable
    assert "Open MPI v4.1" in version

    newer = mpi("ompi_info --param all all").stdout
    assert '"coll_han_priority" (current value: "35"' in newer
    assert "MCA smsc: cma" in newer
    assert "MCA osc: pt2pt" not in newer


def test_a_reader_that_stops_early_draws_no_traceback(mpi):
    assert mpi("ompi_info --all | true").stderr == ""


def test_an_unknown_framework_lists_the_known_ones(mpi):
    run = mpi("ompi_info --param colour all", check=False)
    assert run.exit == 1
    assert "coll, " in run.stderr


def test_an_option_that_is_not_modelled_skips_the_run(mpi):
    run = mpi("ompi_info --config", check=False)
    assert (run.outcome, run.reason) == ("skipped", "the runtime does not model ompi_info --config")
