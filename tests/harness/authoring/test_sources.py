"""One thread gives one case, however it was saved, and however much log it holds."""

import html
import json
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from mpibed.support import limits

TITLE = "A gather of <3 items hangs"
URL = "https://github.com/open-mpi/ompi/issues/7"
SOURCE = "#include <mpi.h>\nint main(void) { return 1 < 2 && 3; }\n"
POSTS = [
    ("kim", f"With 5.0.3 this hangs:\n\n```c\n{SOURCE}```\n\n```\n$ mpirun -n 2 ./a.out\n```"),
    ("lee", "Sorry, typo. I meant\n\n```\n$ mpirun -n 7 ./a.out\n```"),
    ("kim", "I pasted the wrong command. It is `mpirun -n 3 ./a.out`"),
]
TEXT = f"# {TITLE}\n\n{URL}\n\n" + "\n\n".join(f"{name} commented on May 4\n\n{body}" for name, body in POSTS)


def as_json():
    first, *comments = (
        {"author": {"login": name}, "body": body.replace("\n", "\r\n")} for name, body in POSTS
    )
    return json.dumps(first | {"title": TITLE, "url": URL, "comments": comments})


def as_page(body):
    head = f"<title>{html.escape(TITLE)} \xb7 Issue #7 \xb7 open-mpi/ompi</title>"
    head += f'<link rel="canonical" href="{URL}">'
    return f"<!DOCTYPE html>\n<html><head>{head}</head><body><nav>mpirun -n 9 x</nav>{body}</body></html>"


def rendered():
    return "".join(
        f'<a class="author" href="/{name}">{name}</a>'
        f'<div class="comment-body"><div>{MarkdownIt().render(body)}</div></div>'
        for name, body in POSTS
    )


@pytest.mark.parametrize(
    "saved",
    [
        TEXT,
        TEXT.replace("\n", "\r\n").encode("utf-16"),
        TEXT.replace("\n", "\r").encode("utf-8-sig"),
        as_json(),
        as_page(rendered()),
        as_page(f'<script type="application/json">{{"payload": [{as_json()}]}}</script>'),
    ],
    ids=["text", "utf-16", "mac", "json", "rendered", "embedded"],
)
def test_every_form_gives_the_same_case(new, saved):
    case = new(saved)
    assert (case.title, case.issue, case.affected, case.symptom.hang) == (TITLE, URL, "==5.0.3", True)
    assert (case.files, case.run) == ({"a.c": SOURCE}, "mpicc ./a.c -o a.out\nmpirun -n 3 ./a.out\n")


def test_a_line_of_a_comment_is_named_by_its_comment(new):
    new(as_json())
    assert "from line 1 of comment 2: I pasted" in Path("bug.yaml").read_text()


@pytest.mark.parametrize(
    ("saved", "message"), [('{"title": "t"}', "no `body`"), ('{"body": "cut', "not valid")]
)
def test_json_that_is_no_issue(new, saved, message):
    new(saved, status=2)
    assert message in new.output


def test_an_attachment_is_taken_from_beside_the_report_and_from_nowhere_else(draft, tmp_path):
    (tmp_path / "saved").mkdir()
    (tmp_path / "t.c").write_text(SOURCE)
    report = tmp_path / "saved" / "report.txt"
    report.write_text(
        "[t.c.txt](https://github.com/user-attachments/files/1/..%2Ft.c.txt)\n\nmpirun -n 2 ./t"
    )
    assert draft(report).missing == ["t"]
    (tmp_path / "saved" / "t.c.txt").write_text(SOURCE)
    assert draft(report).case.files == {"t.c": SOURCE}


def test_ten_megabytes_of_log_hide_nothing(new):
    log = "".join(f"[n1:{pid}] mca: base: components_open: found a component\n" for pid in range(90_000))
    case = new(f"It is slow:\n```\n{log}```\n{POSTS[0][1]}\n```\n{log}```\n")
    assert (case.files, case.affected, case.symptom.hang) == ({"a.c": SOURCE}, "==5.0.3", True)
    assert "from line 90012: $ mpirun -n 2" in Path("bug.yaml").read_text()
    assert "read only in part" in new.output

    new("x" * (limits.REPORT_BYTES + 1), status=2)
    assert "limit of 16 MiB" in new.output
