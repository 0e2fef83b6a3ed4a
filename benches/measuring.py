"""What the measures of peers.py share: running a command, and taking medians in interleaved rounds."""

import json
import os
import shlex
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

HERE = Path(__file__).resolve().parent
TRIALS = Path(os.environ.get("SHARED", HERE.parent.parent / "shared")).resolve() / "trials"
Measure = Callable[[], Iterator[str]]
MEASURES: dict[str, Measure] = {}


class Cost(NamedTuple):
    wall: float
    cpu: float


def measure(function: Measure) -> Measure:
    MEASURES[function.__name__] = function
    return function


def once(line: str) -> Cost:
    """Runs a command, and leaves its stdout in the file `out`."""
    with open("out", "wb") as out, open("err", "wb") as err:
        start = time.perf_counter()
        child = subprocess.Popen(shlex.split(line), stdout=out, stderr=err)
        _, status, usage = os.wait4(child.pid, 0)
        wall = time.perf_counter() - start
    if status:
        sys.exit(f"{line:.200} failed:\n{Path('err').read_text()}")
    return Cost(wall, usage.ru_utime + usage.ru_stime)


def printed() -> Any:
    return json.loads(Path("out").read_bytes())


def medians(*lines: str, rounds: int = 5) -> list[float]:
    """The median wall time of each command, in interleaved rounds after one warmup."""
    times = [[once(line).wall for line in lines] for _ in range(rounds + 1)][1:]
    return [median(column) for column in zip(*times, strict=True)]


def reported(tool: str, arguments: str, metric: str = "time_wall_clock") -> float:
    once(f"{tool} --style none --export-json out.json {arguments}")
    return float(json.loads(Path("out.json").read_bytes())["results"][0]["summary"][metric]["median"])


def with_memory(line: str) -> tuple[float, float]:
    """Wall time, and the peak MB of the largest process. A child of Python's own would start at Python's peak."""
    wall = once(f"time -o peak -f %M {line}").wall
    return wall, int(Path("peak").read_text()) * 1024 / 1e6


def compiled(name: str) -> str:
    once(f"cc -O2 -static -pthread -o {name} {shlex.quote(str(HERE / name))}.c")
    return f"./{name}"
