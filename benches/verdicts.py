"""How soon, and how often rightly, runproof and hyperfine tell 5% more work for gzip from none."""

import json
import os
import random
import shlex
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from statistics import NormalDist, fmean, variance

from measuring import once, printed

TRIALS = 10
SIZE = 600_000
# Works and rests for up to two seconds at a time, until its stdin closes.
NEIGHBOUR = """
import random, select, sys, time
while not select.select([sys.stdin], [], [], random.uniform(0, 2))[0]:
    until = time.monotonic() + random.uniform(0, 2)
    while time.monotonic() < until:
        sorted(range(100_000), reverse=True)
"""


def of_runproof(commands: str) -> tuple[str, float]:
    wall = once(f"runproof bench --json {commands}").wall
    return printed()["comparisons"][0]["verdict"], wall


def of_hyperfine(commands: str) -> tuple[str, float]:
    """It gives no verdict, so a difference counts if the means are 2% and 1.96 standard errors apart."""
    wall = once(f"hyperfine --export-json out.json {commands}").wall
    results = json.loads(Path("out.json").read_bytes())["results"]
    before, after = ([one["time_wall_clock"]["value"] for one in result["measurements"]] for result in results)
    gap, error = fmean(after) - fmean(before), (variance(before) / len(before) + variance(after) / len(after)) ** 0.5
    if abs(gap) < max(0.02 * fmean(before), NormalDist().inv_cdf(0.975) * error):
        return "same", wall
    return "slower" if gap > 0 else "faster", wall


def verdicts() -> Iterator[str]:
    dice = random.Random(1)
    text = "".join(f"{dice.randrange(100_000)}\n" for _ in range(SIZE))
    cases = {"same": SIZE, "slower": SIZE * 105 // 100}
    for truth, size in cases.items():
        Path(truth).write_text(text[:size])
    for machine, crowd in (("quiet", 0), ("busy", len(os.sched_getaffinity(0)) + 1)):
        with ExitStack() as neighbours:
            for _ in range(crowd):
                neighbours.enter_context(subprocess.Popen([sys.executable, "-c", NEIGHBOUR], stdin=subprocess.PIPE))
            for truth in cases:
                commands = shlex.join(["gzip -c same", f"gzip -c {truth}"])
                trials = [(of_runproof(commands), of_hyperfine(commands)) for _ in range(TRIALS)]
                for tool, answers in zip(("runproof", "hyperfine"), zip(*trials, strict=True), strict=True):
                    said = [verdict for verdict, _ in answers]
                    counts = ", ".join(f"{said.count(verdict)} {verdict}" for verdict in sorted(set(said)))
                    yield f"{machine}, truly {truth}: {tool} said {counts}, in {fmean(one[1] for one in answers):.2f} s"
