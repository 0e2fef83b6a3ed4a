"""The verdict trial, on programs that no default was tuned on. It takes that trial's flags.

It needs node, lua5.4, java, cc, gzip and coreutils.
"""

import importlib
import runpy
import subprocess
import sys
from pathlib import Path

from measuring import HERE, TRIALS

sys.path.insert(0, str(TRIALS))
programs = importlib.import_module("programs")

SUM = """public class Sum { public static void main(String[] words) {
    var counts = new java.util.HashMap<Integer, Integer>();
    for (int n = Integer.parseInt(words[0]); n > 0; n--) counts.merge(n * 31 % 4099, 1, Integer::sum);
} }"""


def node(_: Path, scale: float) -> str:
    loop = f"for (let n = 0; n < {round(1.5e6 * scale)}; n++) length += JSON.stringify([n, length]).length"
    return f"node -e 'let length = 0; {loop}'"


def lua(_: Path, scale: float) -> str:
    return f"lua5.4 -e 'local t = {{}} for n = 1, {round(1.5e7 * scale)} do t[n % 999 + 1] = n * n end'"


def jvm(folder: Path, scale: float) -> str:
    if not (folder / "Sum.class").exists():
        (folder / "Sum.java").write_text(SUM)
        subprocess.run(["javac", folder / "Sum.java"], check=True)
    return f"java -cp {folder} Sum {round(6e7 * scale)}"


def pipeline(folder: Path, scale: float) -> str:
    return f"sh -c 'tr a-z A-Z <{programs.text(folder, 3e6 * scale)} | sort --parallel=1 | gzip'"


def cache_bound(folder: Path, scale: float) -> str:
    if not (folder / "chase").exists():
        subprocess.run(["cc", "-O2", "-o", folder / "chase", HERE / "chase.c"], check=True)
    return f"{folder / 'chase'} {round(8e6 * scale)}"


if __name__ == "__main__":
    programs.PROGRAMS.clear()
    programs.PROGRAMS.update({one.__name__: one for one in (node, lua, jvm, pipeline, cache_bound)})
    runpy.run_path(str(TRIALS / "verdicts.py"), run_name="__main__")
