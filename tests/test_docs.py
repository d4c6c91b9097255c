"""Every page's examples run, in order, in an empty folder."""

import re
import shlex
import sys
from pathlib import Path

import pytest

from reafference.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCE = re.compile(r'^```(\w+)(?: title="(.+?)")?\n(.*?)^```', re.MULTILINE | re.DOTALL)


def examples(page):
    """Each file to write, Python block and command of a page."""
    for language, title, text in FENCE.findall(page.read_text(encoding="utf-8")):
        if title or language == "python":
            yield title or "python", text
        elif language == "sh":
            yield from (
                ("sh", line)
                for line in re.findall(r"^reafference .*", text.replace("\\\n", ""), re.MULTILINE)
            )


@pytest.mark.parametrize(
    "page", [page for page in PAGES if any(examples(page))], ids=lambda page: page.name
)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for kind, text in examples(page):
        if kind == "python":
            exec(compile(text, page.name, "exec"), names)
        elif kind == "sh":
            monkeypatch.setattr(sys, "argv", shlex.split(text, comments=True))
            with pytest.raises(SystemExit) as stop:
                main()
            assert not stop.value.code, text
        else:
            Path(kind).parent.mkdir(parents=True, exist_ok=True)
            Path(kind).write_text(text, encoding="utf-8")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
