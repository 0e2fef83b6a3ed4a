"""A store that an earlier release wrote opens whole: upgrade.py OLD_BINARY NEW_BINARY"""

import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

OLD, NEW = (str(Path(binary).resolve()) for binary in sys.argv[1:3])
EXAMPLES = Path(__file__).resolve().parent.parent / "examples"
# Text for people, which any release may reword.
WORDING = {"message", "sentence", "cleanup_grounds", "stop_reason", "explanation", "invocation"}

SUITE = """
threshold = "400%"
build = { command = "cp cost out", artifacts = ["out"] }
[[benchmark]]
name = "job"
command = "sh job.sh"
repetitions = 8
setup = "true"
prepare = "true"
cleanup = "true"
metrics.cost = { regex = '(\\d+)', better = "lower", gate = true }
"""
# Hangs in its fourth sample while the trap is set.
JOB = 'if [ -e "$TRAP" ] && [ "$RUNPROOF_ITERATION" = 3 ]; then touch "$TRAP.hit"; sleep 60; fi; cat out\n'
OTHER_SUITES = {
    "phases": """
        [harness]
        task_id = "perf-001"
        scores.speed_score = "1 / (1 + wall_time_seconds)"
        [[benchmark]]
        name = "first"
        command = "true"
        [[benchmark]]
        name = "second"
        command = "cd ..; sh job.sh"
    """,
    "micro": """
        [[benchmark]]
        name = "go"
        harness = "go"
        command = "echo BenchmarkSort-2 1000 {size} ns/op"
        matrix.size = [10, 20]
        repetitions = 2
    """,
}


def call(binary, line, exits=0):
    done = subprocess.run([binary, *shlex.split(line)], capture_output=True, text=True, stdin=subprocess.DEVNULL)
    assert done.returncode == exits, f"{binary} {line}: exit {done.returncode}\n{done.stdout[:2000]}\n{done.stderr}"
    return done.stdout


def report(binary, line, exits=0):
    return json.loads(call(binary, f"--json {line}", exits))


def commit(cost):
    Path("cost").write_text(f"{cost}\n")
    subprocess.run("git add -A; git commit -qm change --allow-empty", shell=True, check=True)


def stop(line, number):
    """Signals a run of the old release in mid-batch."""
    trap, hit = Path(os.environ["TRAP"]), Path(os.environ["TRAP"] + ".hit")
    trap.touch()
    run = subprocess.Popen([OLD, *shlex.split(line)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while not hit.exists():
        assert run.poll() is None, line
        time.sleep(0.01)
    run.send_signal(number)
    run.wait()
    trap.unlink()
    hit.unlink()


def keeps(then, now, path):
    """Whatever the old release said, the new one says too."""
    if isinstance(then, dict):
        for key in then.keys() - WORDING:
            assert key in now, f"{path}.{key} is gone"
            keeps(then[key], now[key], f"{path}.{key}")
    elif isinstance(then, list):
        assert len(then) == len(now), f"{path}: {then} became {now}"
        for index, (one, other) in enumerate(zip(then, now, strict=True)):
            keeps(one, other, f"{path}[{index}]")
    else:
        assert then == now, f"{path}: {then!r} became {now!r}"


def reads_alike(line):
    # The keepers of a run that was just killed may still be adding to their receipts.
    while True:
        then, now = report(OLD, line), report(NEW, line)
        if then == report(OLD, line):
            keeps(then, now, line)
            return then


def files(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def make_project():
    subprocess.run(["git", "init", "-qb", "main"], check=True)
    Path("runproof.toml").write_text(SUITE)
    Path("job.sh").write_text(JOB)
    Path(".gitignore").write_text("out\n")
    for name, text in OTHER_SUITES.items():
        Path(name).mkdir()
        Path(name, "runproof.toml").write_text(text)
    # A worker in the old release's protocol, which knew no corpus.
    shutil.copytree(EXAMPLES / "sqlite", "worker")
    script, suite = Path("worker/worker.py"), Path("worker/runproof.toml")
    for file in script, suite:
        file.write_text("".join(line for line in file.read_text().splitlines(True) if "corpus" not in line))
    suite.write_text(suite.read_text() + '[observation]\ncases = [{ name = "a" }, { name = "b", set.rows = 5 }]\n')
    commit(10)


def write_finished_runs():
    for line in (
        "bench -r 2 true",
        "bench -r 6 --input cost 'sh -c cat' 'cat | cat'",
        "bench -r 6 -s true -s 'true 2' true true",
        "bench -r 3 --order sequential -L n 1,2 'true {n}' --export-json ../export.json",
        "run --suite micro",
        "run --suite micro --shard 1/2",
        "run --suite micro --shard 2/2",
        "run --suite worker --set rows=9",
        "run --suite worker --set rows=9 --observe",
    ):
        call(OLD, line)
    call(OLD, "bench false", 1)
    for _ in range(4):
        commit(10)
        call(OLD, "run --check-history")
    call(OLD, "run --suite phases")
    commit(100)
    call(OLD, "run --check-history", 4)
    call(OLD, "acknowledge latest --note accepted")
    commit(100)
    call(OLD, "compare HEAD~2", 4)
    call(OLD, "bisect HEAD~5 HEAD")
    Path("../v1.json").write_text('{"results": [{"command": "old", "times": [0.1]}]}')
    call(OLD, "import ../v1.json --date 2026-01-01")
    whole = len(report(OLD, "list -n 99")["runs"]) - 1
    assert len(report(OLD, f"prune --keep {whole - 1}")["pruned"]) == 1


def check_finished_runs(store):
    before = files(store / "runs")
    for has_index in True, False:
        if not has_index:
            shutil.rmtree(store / "index")
        runs = reads_alike("list -n 99")["runs"]
        then, now = (
            {(one["project"], one["suite"], one["label"], one["metric"], one["dirty"]): one for one in found["series"]}
            for found in (report(OLD, "history"), report(NEW, "history --bench"))
        )
        keeps(then, now, "history")
        assert len(then) > 10
    assert {run["kind"] for run in runs} >= {"bench", "run", "compare", "bisect"}
    for run in runs:
        call(NEW, f"inspect {run['run_id']}")
        if (store / "runs" / run["run_id"] / "journal.redb").exists():
            reads_alike(f"inspect {run['run_id']}")
            call(NEW, f"verify {run['run_id']}")
    assert files(store / "runs") == before
    assert len(report(NEW, f"--store ../imported import {store}")["runs"]) == len(runs)

    assert not report(NEW, "import ../v1.json --date 2026-01-01")["runs"][0]["new"]

    # The history goes on: the acknowledged commit is the accepted one, and a regression against it is found.
    call(NEW, "run --check-history")
    commit(1000)
    call(NEW, "run --check-history", 4)
    series = [one for one in report(NEW, "history --metric cost")["series"] if one["name"] == "job"]
    assert [[point["value"] for point in one["points"]] for one in series] == [[10] * 4 + [100, 100, 1000]]
    print(f"{len(runs)} finished runs list, inspect, verify and import, and their history goes on")


def check_open_alarm():
    """The last good night is the accepted one, whatever has run since, and in whatever folder."""
    with tempfile.TemporaryDirectory() as store:
        os.environ["RUNPROOF_STORE"] = store
        commit(10)
        good = report(OLD, "run --check-history")["source"]["commit"]
        commit(100)
        call(OLD, "run --check-history", 4)
        call(OLD, "run")
        Path.cwd().rename("../renamed")
        assert report(NEW, "run --check-history", 4)["night"]["benchmarks"][0]["against"] == good
    print("an open alarm stays open")


def check_stopped_run(line, number, exits):
    """It has a store of its own, since the old release's next run would recover it."""
    with tempfile.TemporaryDirectory() as store:
        os.environ["RUNPROOF_STORE"] = store
        stop(line, number)
        then = reads_alike("inspect latest")
        call(NEW, "recover")
        recovered = report(NEW, "verify latest")
        assert recovered["status"] == ("crashed" if number == signal.SIGKILL else "interrupted")
        assert recovered["cleanup"] == "proven"
        samples = [result["samples"] for result in then["results"]]
        assert any(samples) and samples == [result["samples"] for result in recovered["results"]]
        resumed = report(NEW, "resume latest", exits)
        assert resumed["status"] == "checks_passed"
        for kept, result in zip(samples, resumed["results"], strict=False):
            assert result["samples"][:3] == kept[:3] or len(kept) < 3
        call(NEW, "verify latest")
    print(f"{line}, after {number.name}: recovered and resumed")


with tempfile.TemporaryDirectory() as scratch:
    top = Path(scratch).resolve()
    os.environ |= {"RUNPROOF_STORE": str(top / "store"), "TRAP": str(top / "trap"), "GIT_CONFIG_GLOBAL": "/dev/null"}
    for role in "AUTHOR", "COMMITTER":
        os.environ |= {f"GIT_{role}_NAME": "test", f"GIT_{role}_EMAIL": "test@example.invalid"}
    (top / "project").mkdir()
    os.chdir(top / "project")
    make_project()
    write_finished_runs()
    check_finished_runs(top / "store")
    check_stopped_run("run", signal.SIGTERM, 0)
    for line, exits in (
        ("bench -r 9 'sh job.sh' 'sh ./job.sh'", 0),
        ("bench -r 9 -s true -s 'true 2' 'sh job.sh' 'sh ./job.sh'", 0),
        ("run --check-history", 0),
        ("run --suite phases -r 5", 0),
        ("compare HEAD~1", 4),
        ("bisect HEAD~2 HEAD", 0),
    ):
        check_stopped_run(line, signal.SIGKILL, exits)
    check_open_alarm()
