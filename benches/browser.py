"""What the scripts that look at the pages share: the system's Chromium, and a project with dated commits."""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import Browser, sync_playwright

ROOT = Path(__file__).resolve().parent.parent
DAY = 86_400


@contextmanager
def chromium() -> Iterator[Browser]:
    """It resolves no name, so a page that needs the network fails."""
    program = shutil.which("chromium") or sys.exit("chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--host-resolver-rules=MAP * ~NOTFOUND"])


class Project:
    """A git repository and a store in an empty folder. Commits and runs take place `days_ago`."""

    def __init__(self, folder: Path, runproof: str) -> None:
        self.program = os.path.abspath(shutil.which(runproof) or sys.exit(f"{runproof} is no program"))
        self.tree, self.store, self.clock = folder / "project", folder / "store", folder / "clock.so"
        self.days_ago = 0.0
        self.tree.mkdir(parents=True)
        subprocess.run(["cc", "-shared", "-fPIC", "-o", self.clock, ROOT / "tests/fixtures/clock.c"], check=True)
        self.git("init", "--quiet")

    def call(self, *command: str | Path, exits: tuple[int, ...] = (0,)) -> str:
        variables = {
            "RUNPROOF_STORE": str(self.store),
            "GIT_CONFIG_GLOBAL": "/dev/null",
            "LD_PRELOAD": str(self.clock),
            "CLOCK_OFFSET": str(round(-self.days_ago * DAY)),
        }
        done = subprocess.run(command, cwd=self.tree, env=os.environ | variables, capture_output=True, text=True)
        if done.returncode not in exits:
            sys.exit(f"{command} exited with {done.returncode}:\n{done.stdout}{done.stderr}")
        return done.stdout.strip()

    def git(self, *arguments: str) -> str:
        return self.call("git", *arguments)

    def runproof(self, *arguments: str | Path, exits: tuple[int, ...] = (0,)) -> str:
        return self.call(self.program, *arguments, exits=exits)

    def commit(self, subject: str, author: str = "dev") -> str:
        self.git("add", "--all")
        identity = ["-c", f"user.name={author}", "-c", "user.email=nobody@example.invalid"]
        self.git(*identity, "commit", "--quiet", "--allow-empty", "--message", subject)
        return self.git("rev-parse", "HEAD")
