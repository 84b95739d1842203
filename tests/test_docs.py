"""The tutorials work as written.

A Prolog or CSV block under a line that ends in `name`: is saved under that name. Then each `sh`
block runs, and each `python` block, in the order of the page.

A `text` block holds lines that the block before it must print, in that order, with any others
between them. Spacing does not count, and a `%` comment at the end of a line may be left out.
"""

import re
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import ROOT

BLOCK = re.compile(r"(?:`([\w.]+)`:\n\n)?```(\w*)\n(.*?)```", re.DOTALL)
PROGRAMS = {"sh": ["bash", "-e"], "python": [sys.executable]}
PAGES = [ROOT / "README.md", ROOT / "examples/README.md", *sorted(ROOT.glob("docs/*/*.md"))]
WITH_EXAMPLES = [page for page in PAGES if re.search("```(sh|python)\n", page.read_text())]


def short(page):
    return str(page.relative_to(ROOT))


def first_missing(expected, printed):
    """The first expected line that is not printed after those before it."""
    remaining = (" ".join(line.split()) for line in printed.splitlines())
    for line in filter(str.strip, expected.splitlines()):
        pattern = re.escape(" ".join(line.split())) + "( % .*)?"
        if not any(re.fullmatch(pattern, each) for each in remaining):
            return line
    return None


@pytest.mark.parametrize(
    ("expected", "missing"),
    [
        ("1. ship\n\nnet 7 units", None),
        ("1. ship % 9% of decisions", None),
        ("net ... units", "net ... units"),
        ("net 7 units\n1. ship", "1. ship"),
        ("net 7", "net 7"),
        ("net 8 units", "net 8 units"),
    ],
)
def test_expected_lines_are_matched_whole_and_in_order(expected, missing):
    assert first_missing(expected, " 1. ship   % 9% of decisions\nand\nnet  7 units") == missing


@pytest.mark.parametrize("page", WITH_EXAMPLES, ids=short)
def test_a_tutorial_prints_what_it_says(tmp_path, monkeypatch, page):
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=":")
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    blocks = BLOCK.findall(page.read_text(encoding="utf-8"))
    commands = [place for place, block in enumerate(blocks) if block[1] in PROGRAMS]
    outputs = [place - 1 for place, block in enumerate(blocks) if block[1] == "text"]
    assert commands and commands == outputs, "each example needs a text block after it"
    for place, (name, language, text) in enumerate(blocks):
        if name:
            (tmp_path / name).write_text(text, encoding="utf-8")
        elif language in PROGRAMS:
            command = [*PROGRAMS[language], "-c", text]
            done = subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8")
            assert done.returncode == 0, done.stderr
            assert "Warning" not in done.stderr
            assert first_missing(blocks[place + 1][2], done.stdout) is None, done.stdout


@pytest.mark.parametrize("page", PAGES, ids=short)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", linked.read_text().lower())
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]


def test_each_start_in_the_readme_is_run_by_its_tutorial():
    starts = re.findall(r"\| `(csrl .*)` \| \[.*\]\((.*)\)", (ROOT / "README.md").read_text())
    assert len(starts) == 6
    for command, page in starts:
        assert f"\n{command}\n" in (ROOT / page).read_text()
