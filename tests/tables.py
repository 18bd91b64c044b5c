"""The manual's tables of results, which are made from JSON and never edited.

    python -m tests.tables

Each measuring command calls `save`, which leaves its table in build/tables. This copies those, and the
outcomes in build/matrix.json, into docs/validation/data. Then it rewrites each `<!-- table: NAME -->` from
the data.
"""

import json
import re
import shutil
from itertools import groupby
from pathlib import Path

from packaging.version import Version

ROOT = Path(__file__).parents[1]
PAGES = ROOT / "docs/validation"
DATA = PAGES / "data"
FRESH = ROOT / "build/tables"


def save(name, headings, rows):
    """Keep a table, and print it."""
    table = {"headings": headings, "rows": [list(row) for row in rows]}
    FRESH.mkdir(parents=True, exist_ok=True)
    lines = ",\n".join(f"  {json.dumps(row)}" for row in table["rows"])
    (FRESH / f"{name}.json").write_text(f'{{"headings": {json.dumps(headings)}, "rows": [\n{lines}\n]}}\n')
    print(f"\n{markdown(table)}", flush=True)


def markdown(table):
    lines = [" | ".join(map(_cell, row)) for row in (table["headings"], *table["rows"])]
    lines = [f"| {line} |" for line in lines]
    return "\n".join([lines[0], "|---" * len(table["headings"]) + "|", *lines[1:]])


def _cell(value):
    if isinstance(value, int | float):
        return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
    return value or ""


def filled(page):
    """Return a page's text with its tables as the data has them."""

    def fill(match):
        table = json.loads((DATA / f"{match[1]}.json").read_text())
        return f"<!-- table: {match[1]} -->\n{markdown(table)}\n<!-- end -->"

    return re.sub(r"(?s)<!-- table: (\S+) -->.*?<!-- end -->", fill, page.read_text())


def save_matrix(results, family, table):
    outcomes = {}
    for run in json.loads(results.read_text())["runs"]:
        if run["target"].startswith(f"{family}@"):
            outcomes.setdefault(run["case"], {})[Version(run["target"].partition("@")[2])] = run["outcome"]
    every = sorted(set().union(*outcomes.values()))
    rows = [
        (
            f"`{case}`",
            _spans(every, by_release, "reproduced"),
            _spans(every, by_release, "fixed"),
            _spans(every, by_release, "unexpected", "error"),
            len(every) - len(by_release) or "",
        )
        for case, by_release in sorted(outcomes.items())
        if set(by_release.values()) != {"skipped"}
    ]
    if rows:
        save(table, ["Case", "Reproduced on", "Fixed on", "Neither on", "Not run"], rows)


def _spans(every, by_release, *wanted):
    """A release that was not run ends a span, so that a span claims nothing that was not seen."""
    groups = groupby(every, key=lambda release: by_release.get(release) in wanted)
    spans = [list(releases) for has_it, releases in groups if has_it]
    return ", ".join(f"{span[0]} to {span[-1]}" if len(span) > 1 else str(span[0]) for span in spans)


def main():
    if (results := ROOT / "build/matrix.json").exists():
        save_matrix(results, "openmpi", "matrix")
        save_matrix(results, "mpich", "matrix-mpich")
    for table in FRESH.glob("*.json"):
        shutil.copy(table, DATA)
    for page in PAGES.glob("*.md"):
        page.write_text(filled(page))


if __name__ == "__main__":
    main()
