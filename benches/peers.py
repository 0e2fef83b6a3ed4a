"""Times runproof through its command line, beside the peers: python3 benches/peers.py [MEASURE...]

It needs runproof, hyperfine 2, runexec, GNU time, gzip, cc and git on PATH, and 2 GB in the temporary folder.
The verdicts take some three hours, and the other measures half an hour, on a machine that is otherwise idle.
"""

import os
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median

import revisions
import verdicts
from measuring import MEASURES, compiled, measure, medians, once, printed, reported, with_memory

RUNEXEC = "runexec --no-container --output /dev/null --"

measure(verdicts.verdicts)
measure(revisions.builds)
measure(revisions.false_alarms)


@measure
def noop() -> Iterator[str]:
    compiled("floor")
    tools, rounds = ("runproof bench", "hyperfine"), []
    for _ in range(5):
        once("./floor ./floor")
        rounds.append([printed()] + [reported(tool, "-N -r 3000 ./floor") for tool in tools])
    floor, ours, theirs = (median(column) * 1e6 for column in zip(*rounds, strict=True))
    yield f"reported time: floor {floor:.0f} µs, runproof {ours:.0f} µs, hyperfine {theirs:.0f} µs"
    ours, theirs = (reported(tool, "-N -r 20 ./floor", "memory_peak_resident") / 1024 for tool in tools)
    yield f"reported memory: runproof {ours:.0f} KiB, hyperfine {theirs:.0f} KiB"
    ours, theirs = medians(*(f"{tool} -N -r 3000 ./floor" for tool in tools), rounds=9)
    yield f"cost of a sample: runproof {ours / 3e-3:.0f} µs, hyperfine {theirs / 3e-3:.0f} µs"


@measure
def start() -> Iterator[str]:
    times = medians("runproof bench -r 1 true", "hyperfine -r 1 true", f"{RUNEXEC} true", rounds=31)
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
def slowdown() -> Iterator[str]:
    """The workload says how much it got done, and what part of the CPUs it was given, with and without runproof."""
    busy = compiled("busy")
    lines, work, share = (busy, f"runproof bench -r 1 --style full --output ./said {busy}"), [], []
    for number in range(30):
        said = {}
        for line in lines[:: 1 if number % 2 else -1]:
            once(line)
            said[line] = [float(word) for word in Path("out" if line == busy else "said").read_text().split()]
        alone, watched = (said[line] for line in lines)
        work.append(1 - watched[0] / alone[0])
        share.append(alone[1] - watched[1])
    yield f"every core busy for 3 s: {median(work):.2%} less work done, {median(share):.2%} less of the CPUs"


@measure
def sleep() -> Iterator[str]:
    def account(supervisor: int) -> tuple[float, int]:
        """CPU seconds and resident KiB of the supervisor and all beneath it."""
        cpu, resident, pending = 0.0, 0, [str(supervisor)]
        while pending:
            process = Path("/proc", pending.pop())
            resident += int((process / "statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") // 1024
            for thread in (process / "task").iterdir():
                cpu += int((thread / "schedstat").read_text().split()[0]) / 1e9
                pending += (thread / "children").read_text().split()
        return cpu, resident

    line = "runproof bench -r 1 --style full 'sleep 155'"
    with subprocess.Popen(shlex.split(line), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as run:
        time.sleep(30)
        early = account(run.pid)
        time.sleep(120)
        late = account(run.pid)
    steady = (late[0] - early[0]) / 120
    hour = (early[0] + steady * 3570) / 3600
    yield f"asleep: {steady:.3%} of a core after 30 s, {hour:.3%} over an hour; memory {early[1]} then {late[1]} KiB"


@measure
def drain() -> Iterator[str]:
    once("sh -c 'head -c 1000000000 /dev/zero >large; sync'")
    for writes, source in (("4 KiB", "head -c 1000000000 /dev/zero"), ("128 KiB", "cat large")):
        rounds = []
        for _ in range(15):
            whole = once(f"runproof bench -r 1 --json '{source}'").wall
            sample = printed()["results"][0]["samples"][0]["wall_ns"] / 1e9
            rounds.append((sample, whole, once(f"sh -c '{source} | cat >/dev/null'").wall))
        yield "1 GB in writes of {}: the sample {:.3f} s, the whole run {:.3f} s, a pipe into cat {:.3f} s".format(
            writes, *(median(column) for column in zip(*rounds, strict=True))
        )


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
        wall, peak = with_memory(f"runproof bench -r {count} true")
        inspect = medians("runproof inspect latest", rounds=3)[0]
        yield f"{count} samples: {wall / count * 1e6:.0f} µs each, {peak:.0f} MB; inspect {inspect:.3f} s"


@measure
def breadth() -> Iterator[str]:
    for count in (100, 1000, 10_000):
        matrix = f"matrix.n = {list(range(count))}"
        Path("wide.toml").write_text(f"[[benchmark]]\nname = 'a'\ncommand = 'true'\nrepetitions = 1\n{matrix}")
        yield "{} benchmarks: {:.2f} s, {:.0f} MB".format(count, *with_memory("runproof run --suite wide.toml"))
    for count in (100, 1000):
        many = f"runproof bench -M 2 -P n 1 {count}"
        for name, line in (
            ("compared in rounds", f"{many} 'true {{n}}'"),
            ("compared in blocks", f"{many} -s 'true {{n}}' 'true {{n}}'"),
            ("processes left behind", f"runproof bench -r 1 'for n in $(seq {count}); do sleep 99 & done'"),
        ):
            yield "{} {}: {:.2f} s, {:.0f} MB".format(count, name, *with_memory(line))


@measure
def store() -> Iterator[str]:
    for _ in range(10_000):
        once("runproof bench -r 1 true")
    lines = ["bench -r 1 true", "--store empty bench -r 1 true", "list", "inspect latest", "history"]
    lines.append("history --format html")
    times = medians(*(f"runproof {line}" for line in lines), rounds=15)
    yield "10,000 runs: " + ", ".join(f"{line} {one * 1e3:.1f} ms" for line, one in zip(lines, times, strict=True))


def main() -> None:
    os.environ["RUNPROOF_STORE"] = "store"
    for name in sys.argv[1:] or MEASURES:
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)
            for line in MEASURES[name]():
                print(line, flush=True)


if __name__ == "__main__":
    main()
