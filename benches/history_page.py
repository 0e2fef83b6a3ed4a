"""Times Chromium opening the history page of 365 nights and 1,002 series: history_page.py RUNPROOF [FOLDER]

It needs `pip install playwright`. One night is real, and the others are its summary with other commits and figures:
334 benchmarks of three metrics, each with a paired line, and a step in every tenth. FOLDER keeps all that it makes.
"""

import json
import random
import shutil
import sys
import tempfile
import time
from pathlib import Path
from statistics import median
from typing import Any

from browser import DAY, Project, chromium
from playwright.sync_api import Browser

NIGHTS, BENCHMARKS, OPENINGS = 365, 334, 7
PAINTED = "new Promise(done => requestAnimationFrame(() => setTimeout(done)))"


def measured(real: dict[str, Any], number: int, night: int, first: str, noise: random.Random) -> dict[str, Any]:
    ratio = 1.0 + (0.05 + number / 1000) * (number % 10 == 0 and night > number + 20)

    def figure(one: dict[str, Any]) -> dict[str, Any]:
        own = 1.0 if one["unit"] == "bytes" else ratio
        seen = own * noise.gauss(1, 0.002)
        paired = {"ratio": seen, "interval": [seen * 0.99, seen * 1.01], "verdict": "slower" if own > 1 else "same"}
        return one | {"value": one["value"] * (1 + number) * own * noise.gauss(1, 0.01), "paired": paired}

    name = f"benchmark-{number}"
    return real | {"name": name, "title": name, "against": first, "metrics": [figure(one) for one in real["metrics"]]}


def fill(project: Project) -> None:
    (project.tree / "runproof.toml").write_text("[[benchmark]]\nname = 'a'\ncommand = 'sleep 0.02'\nrepetitions = 3\n")
    first = project.commit("Add a benchmark")
    project.runproof("run", "--check-history")
    [path] = project.store.glob("runs/*/summary.json")
    real = json.loads(path.read_bytes())
    shutil.rmtree(project.store)
    noise = random.Random(1)
    for night in range(NIGHTS):
        started = real["started_ns"] - (NIGHTS - 1 - night) * DAY * 10**9
        run = time.strftime("%Y%m%d-%H%M%S", time.gmtime(started // 10**9)) + f"-{night:08x}"
        summary = real | {"run_id": run, "started_ns": started, "order_ns": started, "pruned": True}
        summary["commit"] = project.commit(f"Change number {night}") if night else first
        summary["benchmarks"] = [measured(real["benchmarks"][0], n, night, first, noise) for n in range(BENCHMARKS)]
        (project.store / "runs" / run).mkdir(parents=True)
        (project.store / "runs" / run / "summary.json").write_text(json.dumps(summary))


def opening(browser: Browser, path: Path) -> tuple[float, float]:
    """Wall time until the script has run and a frame is painted, and the renderer's CPU time, in a new profile."""
    with browser.new_context(viewport={"width": 1280, "height": 800}) as context:
        page = context.new_page()
        session = context.new_cdp_session(page)
        session.send("Performance.enable")
        page.goto(path.as_uri())
        milliseconds = page.evaluate(f"{PAINTED}.then(() => performance.now())")
        metrics = {one["name"]: one["value"] for one in session.send("Performance.getMetrics")["metrics"]}
        assert page.evaluate("document.querySelectorAll('[data-name]').length") == 3 * BENCHMARKS
        return milliseconds / 1000, metrics["ProcessTime"]


def main(folder: Path) -> None:
    project, path = Project(folder, sys.argv[1]), folder / "history.html"
    fill(project)
    project.runproof("history", "--format", "html", "--output", path)
    with chromium() as browser:
        walls, cpus = zip(*(opening(browser, path) for _ in range(OPENINGS)), strict=True)
    print(f"{path.stat().st_size / 1e6:.1f} MB, with {median(cpus):.2f} s of the renderer's CPU time,", end=" ")
    print(f"open in {median(walls):.2f} s ({min(walls):.2f} to {max(walls):.2f} s)")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[2] if len(sys.argv) > 2 else scratch).resolve())
