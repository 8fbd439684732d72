"""The manual's links, and its way from ONNX to a board. Its other first steps are tested with their packages."""

import re
import shlex
import shutil

from board_support import require_board, succeed
from harness import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *sorted(ROOT.glob("examples/*/README.md"))]


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose(page))):
        path, _, anchor = link.partition("#")
        yield (page.parent / path).resolve() if path else page, anchor


def test_every_link_leads_somewhere():
    broken = [
        f"{page.name}: {target.name}#{anchor}"
        for page in PAGES
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert broken == []


def test_the_readme_lists_every_page():
    assert set(ROOT.glob("docs/*.md")) <= {target for target, _ in links(ROOT / "README.md")}


def test_the_first_steps_on_a_microcontroller(tmp_path, monkeypatch):
    require_board("pico")
    shutil.copytree(ROOT / "examples/model", tmp_path / "model")
    (tmp_path / "node_modules").symlink_to(ROOT / "node_modules")
    monkeypatch.chdir(tmp_path)
    # All that need neither a real board nor the compilers of all the others.
    lines = re.findall(
        r"^mote (?!boards|.*--flash|.*--port)(.*)", (ROOT / "docs/embedded.md").read_text(), re.MULTILINE
    )
    assert ", 0.996" in "".join(succeed(*shlex.split(line, comments=True)) for line in lines)
    assert (tmp_path / "out/firmware.uf2").exists() and (tmp_path / "lib/src/model.h").exists()
