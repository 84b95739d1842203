"""The tutorials work as written.

A Prolog or CSV block under a line that ends in `name`: is saved under that name. Then each `sh`
block runs, and each `python` block, in the order of the page.
"""

import re
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import ROOT

BLOCK = re.compile(r"(?:`([\w.]+)`:\n\n)?```(\w+)\n(.*?)```", re.DOTALL)
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.mark.parametrize("page", ["add-a-test", "write-a-domain", "python"])
def test_a_tutorial_runs(tmp_path, monkeypatch, page):
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=":")
    ran = 0
    for name, language, text in BLOCK.findall((ROOT / f"docs/{page}.md").read_text()):
        if name:
            (tmp_path / name).write_text(text)
        elif language in ("sh", "python"):
            program = ["bash", "-e"] if language == "sh" else [sys.executable]
            done = subprocess.run(
                [*program, "-c", text], cwd=tmp_path, capture_output=True, text=True
            )
            assert done.returncode == 0, done.stderr
            assert "Warning" not in done.stderr
            ran += 1
    assert ran


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text()):
        assert (page.parent / target).exists()
