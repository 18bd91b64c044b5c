"""Reports tell the families apart, and say which builds ran."""

import re

import pytest

from mpibed.reports import html, junit, markdown, terminal
from mpibed.results import Build, Results, encode, read_results
from tests.harness.support import made_up_run

SOLVED = Build(id="abc123", family="openmpi", version="5.0.8", packages=("openmpi=5.0.8=h1", "ucx=1.20.1=h2"))
IMAGE = Build(id="def456", family="mpich", version="4.0.2", image="sha256:77", prefix="/<b>")
RESULTS = Results(
    runs=[
        made_up_run(target="conda:openmpi,ucx", family="openmpi", build=SOLVED),
        made_up_run(target="image:mine", family="mpich", build=IMAGE),
        made_up_run(target="python"),
        made_up_run(target="openmpi@4.1.6", target_kind="real"),
    ]
)


def test_the_matrix_keeps_each_family_s_columns_together():
    page = html.render(RESULTS)
    headings = re.findall(r'colspan="(\d)">([^<]*)', page)
    assert headings == [("2", "Open MPI"), ("1", "MPICH"), ("1", "Python runtime")]
    assert "<th>conda:openmpi,ucx</th><th>openmpi@4.1.6</th><th>image:mine</th><th>python</th>" in page
    assert "/<b>" not in page


@pytest.mark.parametrize("render", [html.render, markdown.render, terminal.summary])
def test_a_report_lists_the_solved_versions_and_the_image(render):
    text = render(RESULTS)
    assert [word for word in ("ucx=1.20.1=h2", "abc123", "MPICH 4.0.2", "sha256") if word not in text] == []


def test_the_build_survives_in_json_and_junit(tmp_path):
    (tmp_path / "runs.json").write_text(encode(RESULTS))
    assert read_results(tmp_path / "runs.json") == RESULTS
    assert 'name="c[image:mine].build" value="MPICH 4.0.2' in junit.render(RESULTS)
