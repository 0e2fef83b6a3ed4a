"""Redraws docs/history.png from a month of real nights of examples/compress: history_picture.py RUNPROOF [FOLDER]

It needs `pip install playwright`, and some minutes. Only the clock is set back. FOLDER keeps the store and the pages.
"""

import shutil
import sys
import tempfile
from pathlib import Path

from browser import ROOT, Project, chromium
from playwright.sync_api import FloatRect

NIGHTS, WIDTH = 30, 1100
SUITE = """name = "squeeze"
threshold = "5%"
build = { command = "mkdir -p out && cc -O2 -g -o out/squeeze squeeze.c", artifacts = ["out/squeeze"] }

[[benchmark]]
name = "compress-best"
command = "out/squeeze best 2"

[[benchmark]]
name = "compress-fast"
command = "out/squeeze first 4"

[[benchmark]]
name = "start-up"
command = "out/squeeze first 1"
"""
# By night: a commit's subject, and its edit.
CHANGES = {
    9: ("Try a second match in fast mode", "? 1 : 16", "? 3 : 16"),
    12: ("Take the first match again", "? 3 : 16", "? 1 : 16"),
    27: ("Search longer match chains", "? 1 : 16", "? 1 : 48"),
}


def run_nights(project: Project) -> None:
    source = Path(shutil.copy(ROOT / "examples/compress/squeeze.c", project.tree))
    (project.tree / "runproof.toml").write_text(SUITE)
    (project.tree / ".gitignore").write_text("out\n")
    for night in range(NIGHTS):
        project.days_ago = NIGHTS - 1 - night
        (project.tree / "NOTES").write_text(f"Day {night}\n")
        project.commit("Update the notes")
        if night in CHANGES:
            subject, old, new = CHANGES[night]
            source.write_text(source.read_text().replace(old, new))
            project.commit(subject)
        project.runproof("run", "--check-history", exits=(0, 4, 6))


def main(folder: Path) -> None:
    project = Project(folder, sys.argv[1])
    run_nights(project)
    project.runproof("history", "--metric", "wall_ns", "--output-dir", folder / "site")
    with chromium() as browser:
        page = browser.new_page(viewport={"width": WIDTH, "height": 600}, device_scale_factor=1.25)
        page.goto((folder / "site/index.html").as_uri())
        page.evaluate("document.querySelectorAll('.item').forEach(row => row.open = false)")
        height = page.evaluate("document.querySelector('.series').getBoundingClientRect().bottom + 16")
        clip: FloatRect = {"x": 0, "y": 0, "width": WIDTH, "height": height}
        page.screenshot(path=ROOT / "docs/history.png", full_page=True, clip=clip)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[2] if len(sys.argv) > 2 else scratch).resolve())
