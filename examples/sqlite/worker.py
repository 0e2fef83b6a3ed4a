"""A checked worker in few lines: it inserts rows into SQLite, and looks each one up."""

import hashlib
import json
import os
import sqlite3
import sys
import time
from pathlib import Path
from typing import Any

STATEMENTS = {"insert": "insert into item values (?)", "lookup": "select id from item where id = ?"}


def sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def summary(samples: list[int]) -> dict[str, Any]:
    ordered, count = sorted(samples), len(samples)
    ranks = {f"p{percent}_ns": ordered[(count * percent - 1) // 100] for percent in (50, 95, 99)}
    rate = count * 1e9 / sum(samples)
    return {"samples_ns": samples, "count": count, **ranks, "max_ns": ordered[-1], "per_second": rate}


def iteration(stores: Path, warmup: bool, index: int, rows: int) -> dict[str, Any]:
    path = stores / f"{'warmup' if warmup else 'measured'}-{index}" / "shop.db"
    path.parent.mkdir()
    began, cpu = time.perf_counter_ns(), os.times()
    database = sqlite3.connect(path, isolation_level=None)
    database.execute("create table item (id integer primary key)")
    operations = {}
    for name, sql in STATEMENTS.items():
        samples = []
        for row in range(rows):
            start = time.perf_counter_ns()
            found = database.execute(sql, (row,)).fetchall()
            samples.append(time.perf_counter_ns() - start)
            assert found == ([(row,)] if name == "lookup" else [])
        operations[name] = summary(samples)
    database.close()
    wall, used, content = time.perf_counter_ns() - began, os.times(), path.read_bytes()
    return {
        "warmup": warmup,
        "index": index,
        "directory": path.parent.name,
        "wall_ns": wall,
        "user_ns": round((used.user - cpu.user) * 1e9),
        "system_ns": round((used.system - cpu.system) * 1e9),
        "operations": operations,
        "files": [{"name": path.name, "length": len(content), "sha256": sha256(content)}],
        "corpus": {"schedule_sha256": sha256(repr((STATEMENTS, rows)).encode()), "history_sha256": sha256(content)},
    }


folder = Path(sys.argv[1]).parent
request = json.loads(Path(sys.argv[1]).read_text())
answer: dict[str, Any] = {"outcome": "unsupported", "reason": "SQLite's file work cannot be attributed"}
if request["schema"] == 2:
    plan = [(True, n) for n in range(request["warmups"])] + [(False, n) for n in range(request["repetitions"])]
    done = [iteration(folder / "stores", warmup, index, request["dimensions"]["rows"]) for warmup, index in plan]
    answer = {"outcome": "completed", "iterations": done}
(folder / "worker.partial.json").write_text(json.dumps({**request, "pid": os.getpid(), **answer}))
(folder / "worker.partial.json").rename(folder / "worker.json")
