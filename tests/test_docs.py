"""Runs the examples of each page in order, in an empty folder, and follows its links.

A block fenced as `sh` or `python` is run, and one with a `title="NAME"` is saved under that name.
An `output` block is what the block before it prints, with `...` for any text. A `console` block
needs a large corpus or a network, and is not run.
"""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from measures.cli import COMMANDS
from tests.locations import ROOT

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
BLOCK = re.compile(r'^```(\w*)(?: title="([^"]+)")?\n(.*?)^```$', re.MULTILINE | re.DOTALL)
RUNNER = """
import contextlib, io, json, subprocess, sys
from pathlib import Path

namespace, printed = {"__name__": "__main__"}, []
for language, title, body in json.load(sys.stdin):
    out = io.StringIO()
    if title:
        Path(title).parent.mkdir(parents=True, exist_ok=True)
        Path(title).write_text(body, encoding="utf-8")
    elif language == "sh":
        command = ["bash", "-euo", "pipefail", "-c", body]
        out.write(subprocess.check_output(command, encoding="utf-8"))
    elif language == "python":
        with contextlib.redirect_stdout(out):
            exec(body, namespace)
    printed.append(out.getvalue())
print(json.dumps(printed))
"""


def is_shown(shown, printed):
    """Whether printed text is as a page shows it, but for spaces at the ends of lines."""
    shown, printed = (re.sub(r"[ \t]+$", "", text, flags=re.M).strip() for text in (shown, printed))
    return re.fullmatch(".*".join(map(re.escape, shown.split("..."))), printed, re.DOTALL)


def blocks_of(page):
    return BLOCK.findall(page.read_text(encoding="utf-8"))


@pytest.mark.skipif(not shutil.which("bash"), reason="the examples are for a POSIX shell")
@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if any(block[0] in ("sh", "python") for block in blocks_of(page))],
    ids=lambda page: page.name,
)
def test_the_examples_run_and_print_what_is_shown(page, tmp_path):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    settings = os.environ | {"PATH": path, "HITCOUNT_INDEXES": ""}
    blocks = blocks_of(page)
    run = subprocess.run(
        [sys.executable, "-c", RUNNER],
        input=json.dumps(blocks).encode(),
        cwd=tmp_path,
        env=settings,
        capture_output=True,
        timeout=600,
    )
    assert run.returncode == 0, run.stderr.decode()[-3000:]
    for (language, _, shown), printed in zip(blocks[1:], json.loads(run.stdout), strict=False):
        assert language != "output" or is_shown(shown, printed), f"it prints:\n{printed}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_a_file_and_a_heading(page):
    text = BLOCK.sub("", page.read_text(encoding="utf-8"))
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / name if name else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.+)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


@pytest.mark.parametrize("package", ["corpus_engine", "measures"])
def test_the_map_names_every_module(package):
    page = (ROOT / "docs" / "architecture.md").read_text(encoding="utf-8")
    section = page.partition(f"## `{package}`")[2].partition("\n## ")[0]
    modules = {path.stem for path in (ROOT / package).rglob("*.py") if path.stem[0] != "_"}
    assert modules - set(re.findall(r"`(\w+)`", section)) - set(COMMANDS) == set()
