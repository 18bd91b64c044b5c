"""Looks at an HTML report in Chromium."""

import html
import json
import re
import shutil
import subprocess

import pytest

_CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "google-chrome", "chromium-browser"])), None)
_FLAGS = [
    "--headless",
    "--no-sandbox",
    "--allow-file-access-from-files",
    "--disable-background-networking",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--dump-dom",
]
# The report allows no script, so a page beside it does the looking.
_INSPECTOR = """<iframe src="report.html" width="1000" height="700"></iframe><pre></pre><script>
onload = () => {
  const page = frames[0].document, all = (selector) => [...page.querySelectorAll(selector)];
  document.querySelector("pre").textContent = JSON.stringify({
    answer: (() => { %s })(),
    foreign: all("script, img, iframe, object").length,
    requests: frames[0].performance.getEntriesByType("resource").length,
    sideways: page.documentElement.scrollWidth > page.documentElement.clientWidth,
  });
};
</script>"""

needs_chromium = pytest.mark.skipif(not _CHROMIUM, reason="Chromium is not installed")


def inspected(report, script, folder):
    """Return what `script` does, which has `page` and `all(selector)`. The page must be inert, and fit."""
    (folder / "report.html").write_text(report)
    (folder / "inspector.html").write_text(_INSPECTOR % script)
    command = [
        _CHROMIUM,
        *_FLAGS,
        f"--user-data-dir={folder / 'profile'}",
        (folder / "inspector.html").as_uri(),
    ]
    page = subprocess.run(command, capture_output=True, text=True, timeout=180).stdout
    seen = json.loads(html.unescape(re.search("<pre>(.*?)</pre>", page)[1]))
    answer = seen.pop("answer")
    assert seen == {"foreign": 0, "requests": 0, "sideways": False}, seen
    return answer
