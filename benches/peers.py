"""Times runproof through its command line, beside the peers: python3 benches/peers.py [MEASURE...]

It needs runproof, hyperfine 2, runexec, cc and git on PATH, and 2 GB in the temporary folder.
"""

import json
import os
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

HERE = Path(__file__).resolve().parent
RUNEXEC = "runexec --no-container --output /dev/null --"
Measure = Callable[[], Iterator[str]]
MEASURES: dict[str, Measure] = {}


class Cost(NamedTuple):
    wall: float
    cpu: float
    peak_mb: float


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
    return Cost(wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6)


def printed() -> Any:
    return json.loads(Path("out").read_bytes())


def medians(*lines: str, rounds: int = 5) -> list[float]:
    """The median wall time of each command, in interleaved rounds after one warmup."""
    times = [[once(line).wall for line in lines] for _ in range(rounds + 1)][1:]
    return [median(column) for column in zip(*times, strict=True)]


def reported(tool: str, arguments: str, metric: str = "time_wall_clock") -> float:
    once(f"{tool} --style none --export-json out.json {arguments}")
    return float(json.loads(Path("out.json").read_bytes())["results"][0]["summary"][metric]["median"])


@measure
def noop() -> Iterator[str]:
    once(f"cc -O2 -static -o noop {shlex.quote(str(HERE / 'floor.c'))}")
    tools, rounds = ("runproof bench", "hyperfine"), []
    for _ in range(5):
        once("./noop ./noop")
        rounds.append([printed()] + [reported(tool, "-N -r 3000 ./noop") for tool in tools])
    floor, ours, theirs = (median(column) * 1e6 for column in zip(*rounds, strict=True))
    yield f"reported time: floor {floor:.0f} µs, runproof {ours:.0f} µs, hyperfine {theirs:.0f} µs"
    ours, theirs = (reported(tool, "-N -r 20 ./noop", "memory_peak_resident") / 1024 for tool in tools)
    yield f"reported memory: runproof {ours:.0f} KiB, hyperfine {theirs:.0f} KiB"
    ours, theirs = medians(*(f"{tool} -N -r 3000 ./noop" for tool in tools))
    yield f"cost of a sample: runproof {ours / 3e-3:.0f} µs, hyperfine {theirs / 3e-3:.0f} µs"


@measure
def start() -> Iterator[str]:
    times = medians("runproof bench -r 1 true", "hyperfine -r 1 true", f"{RUNEXEC} true", rounds=15)
    yield "one sample, start to exit: runproof {:.1f} ms, hyperfine {:.1f} ms, runexec {:.0f} ms".format(
        *(one * 1e3 for one in times)
    )


@measure
def agreement() -> Iterator[str]:
    Path("data").write_text("".join(f"{number * number}\n" for number in range(200_000)))
    for command in ("gzip -c data", "git hash-object data", "sort -r data", f"{sys.executable} -c pass"):
        arguments = f"-N --output pipe -r 10 {shlex.quote(command)}"
        ratios = [reported("runproof bench", arguments) / reported("hyperfine", arguments) for _ in range(7)]
        yield f"{Path(command).name}: runproof's median is {median(ratios):.3f} of hyperfine's"


@measure
def own_share() -> Iterator[str]:
    """Counts CPU time, since wall time varies by more than the figure that is looked for."""
    cores = os.cpu_count() or 1
    for name, command in (
        ("every core busy", "timeout 10 sha1sum /dev/zero & " * cores + "wait"),
        ("asleep", "sleep 30"),
    ):
        cost = once(f"runproof bench -r 1 --style full --json {shlex.quote(command)}")
        own = cost.cpu - printed()["results"][0]["summary"]["cpu_ns"]["median"] / 1e9
        yield f"{name}: runproof used {own * 1e3:.0f} ms in {cost.wall:.0f} s, {own / cost.wall:.3%} of one core"


@measure
def drain() -> Iterator[str]:
    source = "head -c 1000000000 /dev/zero"
    ours, pipe = medians(f"runproof bench -r 1 '{source}'", f"sh -c '{source} | cat >/dev/null'")
    yield f"1 GB of output: runproof {ours:.2f} s, a pipe into cat {pipe:.2f} s"


@measure
def fingerprint() -> Iterator[str]:
    for number in range(50_000):
        Path(f"tree/{number // 200}").mkdir(parents=True, exist_ok=True)
        Path(f"tree/{number // 200}/{number}").write_bytes(os.urandom(200) * 100)
    Path("tree/runproof.toml").write_text("[[benchmark]]\nname = 'a'\ncommand = 'true'\nrepetitions = 1")
    once("sh -ec 'cd tree; git init; git add .; git -c gc.auto=0 -c user.name=- -c user.email=x commit -qm x'")
    ours, theirs = medians(
        "runproof run --suite tree", "sh -c 'cd tree; git ls-files -z | xargs -0 sha256sum'", rounds=3
    )
    yield f"50,000 files and 1 GB: a whole run, with both fingerprints, {ours:.2f} s; sha256sum once {theirs:.2f} s"


@measure
def samples() -> Iterator[str]:
    for count in (10_000, 100_000):
        cost = once(f"runproof bench -r {count} true")
        each, inspect = cost.wall / count * 1e6, medians("runproof inspect latest", rounds=3)[0]
        yield f"{count} samples: {each:.0f} µs each, {cost.peak_mb:.0f} MB; inspect {inspect:.3f} s"


@measure
def breadth() -> Iterator[str]:
    for count in (100, 1000):
        matrix = f"matrix.n = {list(range(count))}"
        Path("wide.toml").write_text(f"[[benchmark]]\nname = 'a'\ncommand = 'true'\nrepetitions = 1\n{matrix}")
        suite = once("runproof run --suite wide.toml")
        tree = once(f"runproof bench -r 1 'for n in $(seq {count}); do sleep 99 & done'")
        yield f"{count} benchmarks: {suite.wall:.2f} s, {suite.peak_mb:.0f} MB; {count} leftovers: {tree.wall:.2f} s"


@measure
def store() -> Iterator[str]:
    for night in range(10_000):
        started = datetime.fromtimestamp(9e8 + night * 86400, UTC).isoformat()
        results = [{"command": f"job {job}", "times": [1 + hash((night, job)) % 100 / 2000]} for job in range(3)]
        Path(f"{night}.json").write_text(json.dumps({"metadata": {"start_time": started}, "results": results}))
    once("runproof import " + " ".join(f"{night}.json" for night in range(10_000)))
    lines = ["bench -r 1 true", "--store empty bench -r 1 true", "list", "inspect latest", "history"]
    lines.append("history --format html")
    times = medians(*(f"runproof {line}" for line in lines))
    yield "10,000 runs: " + ", ".join(f"{line} {one * 1e3:.0f} ms" for line, one in zip(lines, times, strict=True))


def main() -> None:
    os.environ["RUNPROOF_STORE"] = "store"
    for name in sys.argv[1:] or MEASURES:
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)
            for line in MEASURES[name]():
                print(line, flush=True)


if __name__ == "__main__":
    main()
