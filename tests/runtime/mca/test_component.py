import pytest

from mpibed_runtime.mca import component
from mpibed_runtime.mca.help import Console, HelpError
from mpibed_runtime.mca.variables import Variables, command_line_environment
from mpibed_runtime.series import SERIES


@pytest.fixture
def find(tmp_path, monkeypatch):
    monkeypatch.setattr(component, "frameworks", {})
    framework = component.Framework("toy", dict, lambda series: (), aliases=lambda series: {"old": "a"})
    for name in "abc":
        (tmp_path / f"mca_toy_{name}.py").write_text("class COMPONENT(dict): pass")

    def find(**values):
        environ = command_line_environment({"mca_base_component_path": f"/nowhere:{tmp_path}", **values})
        return framework.find(Variables(environ, SERIES["5.0"], Console("n1")))

    return find


@pytest.mark.parametrize(
    ("value", "names"),
    [("", "abc"), ("c,a", "ac"), ("^a,b", "c"), ("^^a,unknown", "bc"), ("old", "a"), ("^old", "bc")],
)
def test_the_list_filters_and_does_not_rank(find, value, names):
    found, left_out = find(toy=value)
    assert "".join(found) == names
    assert {bid.component for bid in left_out} == set("abc") - set(names)
    assert all(value in bid.reason for bid in left_out)


@pytest.mark.parametrize(
    ("value", "topic"),
    [
        ("a,^b", "framework-param:too-many-negates"),
        ("^a,^b", "framework-param:too-many-negates"),
        ("a,d", "find-available:not-valid"),
    ],
)
def test_a_bad_list_is_refused(find, value, topic):
    with pytest.raises(HelpError) as raised:
        find(toy=value)
    assert raised.value.topic == topic


def test_discovery_order_is_a_setting(find):
    assert list(find(toy_base_discovery_order="c,b")[0]) == ["c", "b", "a"]


def test_a_plug_in_must_name_its_component(find, tmp_path):
    (tmp_path / "mca_toy_empty.py").write_text("")
    with pytest.raises(HelpError, match="must set COMPONENT"):
        find()


@pytest.mark.parametrize(("text", "cause"), [("def f(:", "SyntaxError"), ("import absent_", "absent_")])
def test_a_plug_in_that_does_not_load_is_named_and_harms_no_job_without_it(mpi, text, cause):
    script = """
export OMPI_MCA_mca_base_component_path=.
mpirun -n 1 --mca coll ^bad --mca unknown 1 python -c 'from mpi4py import MPI; print("ran")'
mpirun -n 1 python -c 'from mpi4py import MPI' || ompi_info
"""
    run = mpi(script, {"mca_coll_bad.py": f"\n{text}\n"}, check=False)
    assert (run.exit, run.stdout, run.stderr.count('mca_coll_bad.py", line 2')) == (1, "ran\n", 2)
    assert cause in run.stderr
    assert "mpibed_runtime" not in run.stderr
