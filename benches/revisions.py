"""What a comparison of revisions costs, and how often it finds a change that is not there. The first needs Cargo."""

import os
import subprocess
from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

from measuring import HERE, once, printed

MANIFEST = """[package]
name = "job"
edition = "2021"

[dependencies]
regex = "1"
serde_json = "1"
"""
PROGRAM = """fn main() {{
    let words = regex::Regex::new("[0-9]+").unwrap();
    let found = (0..{count}).map(|n| words.find_iter(&serde_json::json!([n, {stamp}]).to_string()).count());
    println!("{{}}", found.sum::<usize>());
}}
"""
SUITE = """[build]
command = "cargo build --release --offline"
incremental = true

[[benchmark]]
name = "job"
command = "target/release/job"
"""


def commit() -> None:
    once("sh -c 'git init -q; git add -A; git -c user.name=- -c user.email=x commit -qm x'")


def enter_project() -> None:
    os.environ["RUNPROOF_STORE"] = str(Path("store").resolve())
    Path("project/src").mkdir(parents=True)
    os.chdir("project")
    Path(".gitignore").write_text("target\nout\nerr\n")


def builds() -> Iterator[str]:
    enter_project()
    Path("Cargo.toml").write_text(MANIFEST)
    Path("runproof.toml").write_text(SUITE)
    for number in range(16):
        Path("src/main.rs").write_text(PROGRAM.format(count=200_000 * (1 + (number >= 11)), stamp=100 + number))
        if not number:
            once("cargo build --release")
        commit()

    def until_first_sample(stamp: int) -> float:
        Path("src/main.rs").write_text(PROGRAM.format(count=400_000, stamp=stamp))
        once("runproof compare HEAD --fail-on never --runs 1 --json")
        first = min(result["samples"][0]["started"] for result in printed()["results"])
        return (datetime.fromisoformat(first) - datetime.fromisoformat(printed()["started"])).total_seconds()

    first = until_first_sample(200)
    once("cargo build --release")
    second = until_first_sample(201)
    own = once("cargo build --release").wall
    yield f"until the first sample: {first:.1f} s, and one line later {second:.2f} s; Cargo's rebuild {own:.2f} s"
    kept, fresh = (once(f"runproof bisect HEAD~15 {flags}").wall for flags in ("", "--fresh-builds"))
    yield f"a bisection of 16 commits: {kept:.0f} s, and {fresh:.0f} s with fresh builds"


def false_alarms() -> Iterator[str]:
    """The two builds differ in one byte of data that is never read."""
    enter_project()
    build = "cc -O2 -o target chase.c"
    source = (HERE / "chase.c").read_text()
    for stamp in "12":
        Path("chase.c").write_text(f'{source}const char stamp[] = "{stamp}";\n'.replace("2 << 20", "4 << 10"))
        commit()
    verdicts: Counter[str] = Counter()
    argv = ["runproof", "compare", "HEAD~1", "--fresh-builds", "--threshold", "0.5%", "--json", "--build", build]
    for _ in range(int(os.environ.get("TRIALS", "10")) * 10):
        with open("out", "wb") as out:
            subprocess.run([*argv, "--", "./target 30000000"], stdout=out, stderr=subprocess.DEVNULL, check=False)
        verdicts[printed()["comparisons"][0]["verdict"]] += 1
    yield f"two builds of the same code, at a threshold of 0.5%: {dict(verdicts)}"
