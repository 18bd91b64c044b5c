"""Cases that name a family of MPI, or that are tied to one by what they use."""

import pytest
from packaging.version import Version

from mpibed.case.loading import dump_case
from mpibed.running.expectations import needs_of, prediction, refusal, unknown_expectation
from mpibed.support.errors import UsageError
from mpibed.targets.base import Traits
from tests.harness.support import case_of

SYMPTOM = "symptom: {exit: 3}\n"
OPEN_MPI = Traits("real", Version("4.0.2"))
MPICH = Traits("real", Version("4.0.2"), family="mpich")


def reasons(text):
    case = case_of(text)
    return [refusal(case, needs_of(case), traits) for traits in (OPEN_MPI, MPICH)]


@pytest.mark.parametrize(
    ("affected", "predicted"),
    [
        ('"<4.1"', ["reproduced", "fixed"]),
        ('{mpich: "<4.1"}', ["fixed", "reproduced"]),
        ('{openmpi: ["<3", "4.0.2"], mpich: ">=4.1"}', ["reproduced", "fixed"]),
    ],
)
def test_a_range_speaks_of_one_family(affected, predicted):
    case = case_of(f"{SYMPTOM}affected: {affected}")
    assert [prediction(case, traits) for traits in (OPEN_MPI, MPICH)] == predicted
    assert case_of(dump_case(case)) == case


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("affected: {mvapich: '<4'}", "unknown key"),
        ("affected: {mpich: '4.1'}", "affected.mpich: '4.1' could mean"),
        ("affected: {}", "names no family"),
        ("requires: {release: {mpich: []}}", "allows no release"),
    ],
)
def test_a_mapping_is_checked_as_a_range_is(text, message):
    with pytest.raises(UsageError, match=message):
        case_of(SYMPTOM + text)


def test_a_required_release_rules_out_the_families_that_it_does_not_name():
    assert reasons("requires: {release: '>=4'}") == [None, "needs Open MPI"]
    assert reasons("requires: {release: {mpich: '>=4.1'}}") == [
        "needs MPICH",
        "needs a release >=4.1, not 4.0.2",
    ]


@pytest.mark.parametrize(
    ("script", "on_open_mpi", "on_mpich"),
    [
        ("mpirun -n 2 --host n1,n2 --bind-to none ./a.out --mca -ppn", None, None),
        ("timeout 9 mpirun -np 2 --mca btl self ./a.out", None, "uses Open MPI's flag --mca"),
        ("mpirun --map-by ppr:1:node ./a.out", None, "uses Open MPI's --map-by ppr:1:node"),
        ("mpirun --map-by socket --bind-to=core:2 ./a.out", None, None),
        ("echo n1 slots=2 >h; mpirun --hostfile h ./a.out", None, "uses Open MPI's n1 slots=2"),
        ("mpiexec -n 1 -x A ./a.out", None, "uses Open MPI's flag -x"),
        ("OMPI_MCA_pml=ob1 mpirun ./a.out", None, "uses Open MPI's OMPI_MCA_pml"),
        ("mpirun ./a.out  # OMPI_MCA_pml makes no difference", None, None),
        ("mpiexec -ppn 1 ./a.out", "uses MPICH's flag -ppn", None),
        ("MPIR_CVAR_NOLOCAL=1 mpiexec ./a.out", "uses MPICH's MPIR_CVAR_NOLOCAL", None),
        ("MPIR_CVAR_NOLOCAL=1 OMPI_MCA_btl=^sm mpiexec ./a.out", None, None),
    ],
)
def test_what_another_family_would_refuse_or_ignore_is_a_skip(script, on_open_mpi, on_mpich):
    assert reasons(f"run: |\n  {script}") == [on_open_mpi, on_mpich]


def test_a_case_that_names_a_family_is_trusted_to_run_on_it():
    assert reasons(f"{SYMPTOM}affected: {{mpich: []}}\nrun: OMPI_MCA_pml=ob1 mpirun ./a.out") == [None, None]


def test_checks_bind_only_the_families_that_a_case_knows_of():
    def excused(text):
        return [bool(unknown_expectation(case_of(text), traits)) for traits in (OPEN_MPI, MPICH)]

    assert excused("") == [False, False]
    assert excused(f"{SYMPTOM}affected: '<4'") == [False, True]
    assert excused(f"{SYMPTOM}affected: {{openmpi: '<4', mpich: []}}") == [False, False]
