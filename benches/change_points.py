"""Feeds the same simulated series to `runproof history` and to Apache Otava: python3 benches/change_points.py

It needs runproof on PATH, and the apache-otava package.
"""

import json
import random
import subprocess
import tempfile
from collections.abc import Callable
from datetime import UTC, datetime
from importlib import import_module
from pathlib import Path

COUNT, LENGTH, NOISE = 400, 100, 0.02


def simulate(dice: random.Random, correlation: float, level: Callable[[int], float]) -> list[float]:
    values, noise = [], dice.gauss(0, NOISE)
    for index in range(LENGTH):
        noise = correlation * noise + (1 - correlation**2) ** 0.5 * dice.gauss(0, NOISE)
        values.append(level(index) * (1 + noise))
    return values


def runproof(series: list[list[float]]) -> list[list[int]]:
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, f"{night}.json") for night in range(LENGTH)]
        for night, file in enumerate(files):
            started = datetime.fromtimestamp(1.7e9 + night * 86400, UTC).isoformat()
            results = [{"command": str(name), "times": [one[night]]} for name, one in enumerate(series)]
            file.write_text(json.dumps({"metadata": {"start_time": started}, "results": results}))
        command = ["runproof", "--store", f"{folder}/store", "--json"]
        subprocess.check_output([*command, "import", *map(str, files)])
        found = json.loads(subprocess.check_output([*command, "history"]))["series"]
    return [[change["index"] for change in one["change_points"]] for one in found]


def otava(series: list[list[float]]) -> list[list[int]]:
    options = import_module("otava.series").AnalysisOptions()
    detect = import_module("otava.analysis").compute_change_points
    found = [detect(one, options.window_len, options.max_pvalue, options.min_magnitude)[0] for one in series]
    return [[change.index for change in one] for one in found]


def main() -> None:
    cases: list[tuple[str, float, Callable[[int], float], Callable[[int], bool]]] = [
        ("flat, flagged", 0, lambda _: 1, lambda _: True),
        ("flat with autocorrelation 0.5, flagged", 0.5, lambda _: 1, lambda _: True),
        ("newest point 50% up, flagged", 0, lambda index: 1.5 if index == LENGTH - 1 else 1, lambda _: True),
        ("5% step, placed within two points", 0, lambda index: 1.05 if index >= 60 else 1, lambda at: 58 <= at <= 62),
    ]
    dice = random.Random(1)
    for name, correlation, level, counts in cases:
        series = [simulate(dice, correlation, level) for _ in range(COUNT)]
        ours, theirs = (sum(any(map(counts, found)) for found in tool(series)) / COUNT for tool in (runproof, otava))
        print(f"{name}: runproof {ours:.1%}, Otava {theirs:.1%}", flush=True)


if __name__ == "__main__":
    main()
