"""How soon, and how often rightly, runproof and hyperfine tell more work from none.

The programs and the trial are in the `trials` folder of `$SHARED`. `$TRIALS` is the number for each case.
"""

import json
import os
import subprocess
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from statistics import geometric_mean

from measuring import HERE, TRIALS

TRIAL, UNTUNED = TRIALS / "verdicts.py", HERE / "untuned.py"
SMALL = "--change 0 --change 1 --threshold 0.5 --busy --program gzip --program cc --program xz"
CASES = {
    "quiet": (TRIAL, ""),
    "busy": (TRIAL, "--busy"),
    "busy, 1% more work": (TRIAL, SMALL),
    "untuned": (UNTUNED, ""),
}


def verdicts() -> Iterator[str]:
    for case, (trial, flags) in CASES.items():
        argv = [sys.executable, str(trial), "--trials", os.environ.get("TRIALS", "10"), *flags.split()]
        seconds: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
        answers: dict[str, Counter[str]] = defaultdict(Counter)
        for line in subprocess.run(argv, stdout=subprocess.PIPE, text=True, check=True).stdout.splitlines():
            row = json.loads(line)
            yield f"{case}: {line}"
            seconds[row["program"]][row["tool"]] += row["mean_seconds"]
            truth = "slower" if row["change"] else "same"
            for verdict in ("same", "slower", "faster", "inconclusive"):
                answers[row["tool"]]["right" if verdict == truth else f"wrongly {verdict}"] += row.get(verdict, 0)
        lead = geometric_mean(times["hyperfine"] / times["runproof"] for times in seconds.values())
        yield f"{case}: {lead:.1f} times sooner; " + "; ".join(f"{tool} {dict(+all)}" for tool, all in answers.items())
