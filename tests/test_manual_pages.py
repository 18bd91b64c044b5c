"""The manual's links lead somewhere, and its tables of results are those of the data."""

import re

import pytest

from tests import tables

PAGES = [*tables.ROOT.glob("*.md"), *tables.ROOT.glob("docs/*/*.md")]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_tables_are_made_from_the_data():
    assert [page.name for page in tables.PAGES.glob("*.md") if page.read_text() != tables.filled(page)] == []
