"""phases.py PHASE: one phase of the perf-001 workload. It prints its counts as JSON.

It works on the git repository in $PERF_REPOSITORY, or else on the one around this folder.
"""

import ast
import hashlib
import json
import os
import subprocess
import sys
import tempfile
import time
import tomllib
import unittest
from collections.abc import Callable
from functools import partial
from pathlib import Path

Counts = dict[str, float]
PARSERS: dict[str, Callable[[str], object]] = {".json": json.loads, ".toml": tomllib.loads, ".py": ast.parse}


def git(*arguments: str) -> bytes:
    return subprocess.run(["git", *arguments], check=True, stdout=subprocess.PIPE).stdout


def tracked() -> list[Path]:
    paths = (Path(os.fsdecode(name)) for name in git("ls-files", "-z").split(b"\0")[:-1])
    return [path for path in paths if path.is_file()]


def scan() -> Counts:
    files = tracked()
    return {
        "commits": int(git("rev-list", "--count", "HEAD")),
        "files": len(files),
        "lines": sum(path.read_bytes().count(b"\n") for path in files),
    }


def parses(path: Path) -> bool:
    try:
        PARSERS[path.suffix](path.read_text(encoding="utf-8-sig"))
    except (ValueError, SyntaxError):
        return False
    return True


def validation() -> Counts:
    results = [parses(path) for path in tracked() if path.suffix in PARSERS]
    return {"files": len(results), "passed": sum(results), "failed": results.count(False)}


def tests() -> Counts:
    """One test for each file of HEAD: its stored content must hash to its id."""
    entries = (line.split() for line in git("ls-tree", "-r", "HEAD").splitlines())
    blobs = [entry[2].decode() for entry in entries if entry[1] == b"blob"]

    def check(blob: str) -> None:
        content = git("cat-file", "blob", blob)
        hasher = hashlib.sha1 if len(blob) == 40 else hashlib.sha256
        assert hasher(b"blob %d\0" % len(content) + content).hexdigest() == blob

    result = unittest.TestResult()
    unittest.TestSuite(unittest.FunctionTestCase(partial(check, blob)) for blob in blobs).run(result)
    failed = len(result.failures) + len(result.errors)
    return {"count": result.testsRun, "passed": result.testsRun - failed, "failed": failed}


def probe_disk() -> None:
    with tempfile.TemporaryFile() as file:
        file.write(bytes(4 << 20))
        file.flush()
        os.fsync(file.fileno())


def probes() -> Counts:
    """Five probes, one after another: disk, CPU, memory, the process table, and a schema's syntax."""
    all_probes: list[Callable[[], object]] = [
        probe_disk,
        lambda: hashlib.pbkdf2_hmac("sha256", b"probe", b"salt", 50_000),
        lambda: bytes(bytearray(32 << 20)),
        lambda: [name for name in os.listdir("/proc") if name.isdigit()],
        lambda: tomllib.loads(SUITE.read_text()),
    ]
    began, each = time.perf_counter(), []
    for probe in all_probes:
        start = time.perf_counter()
        probe()
        each.append(time.perf_counter() - start)
    return {"count": len(each), "sequential": sum(each), "total": time.perf_counter() - began}


SUITE = Path(__file__).resolve().with_name("runproof.toml")
os.chdir(os.environ.get("PERF_REPOSITORY", "."))
os.chdir(os.fsdecode(git("rev-parse", "--show-toplevel").rstrip(b"\n")))
PHASES: dict[str, Callable[[], Counts]] = {"scan": scan, "validation": validation, "tests": tests, "probes": probes}
print(json.dumps(PHASES[sys.argv[1]]()))
