"""Opens the HTML pages in headless Chromium, in light and dark, on a phone and on a desk: pages.py RUNPROOF"""

import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

# A headless window cannot be as narrow as a phone, and a frame can.
FRAME = """<iframe src="%s" width="%d" height="800" onload="
  const page = this.contentDocument, view = this.contentWindow;
  document.body.textContent = JSON.stringify({
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    charts: [...page.querySelectorAll('svg')].map(chart => chart.getBoundingClientRect().width),
    red: parseInt(view.getComputedStyle(page.body).backgroundColor.slice(4)),
    nodes: page.querySelectorAll('*').length,
    outside: page.querySelectorAll('script, link, [src]').length,
    broken: [...page.querySelectorAll('a')]
      .filter(link => !page.getElementById(link.getAttribute('href').slice(1))).length,
  })"></iframe>"""


def look(folder, page, width, dark):
    (folder / "frame.html").write_text(FRAME % (page, width))
    flags = ["--headless", "--no-sandbox", "--allow-file-access-from-files", "--disable-background-networking"]
    flags += ["--host-resolver-rules=MAP * ~NOTFOUND", f"--user-data-dir={folder}/profile"]
    flags += [f"--blink-settings=preferredColorScheme={0 if dark else 1}", "--dump-dom"]
    done = subprocess.run(["chromium", *flags, f"file://{folder}/frame.html"], capture_output=True, timeout=120)
    return json.loads(re.search(rb"<body>(.*)</body>", done.stdout, re.S)[1])


def main(folder):
    def runproof(*arguments):
        subprocess.run([sys.argv[1], "--store", "store", *arguments], cwd=folder, check=True, capture_output=True)

    for day in range(1, 21):
        result = {"command": "job", "times": [(1 if day < 12 else 1.3) + day % 3 / 100]}
        (folder / "night.json").write_text(json.dumps({"results": [result]}))
        runproof("import", "night.json", "--date", f"2026-03-{day:02}", "--commit", f"{day:040x}")
    runproof("history", "--format", "html", "-o", "history.html")
    runproof("bench", "-r", "3", "-P", "n", "1", "3", "-n", "<script>" + "long" * 40, "sleep 0.{n}")
    runproof("report", "--format", "html", "-o", "scan.html")
    runproof("bench", "-r", "10000", "true")
    runproof("report", "--format", "html", "-o", "large.html")
    for page in ("history.html", "scan.html", "large.html"):
        for width, dark in ((360, True), (1200, False)):
            seen = look(folder, page, width, dark)
            assert seen["overflow"] == seen["outside"] == seen["broken"] == 0, (page, seen)
            assert min(seen["charts"]) > 250 and seen["nodes"] < 2000 and (seen["red"] < 128) == dark, (page, seen)
    print("The pages fit, in light and dark.")


with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
    main(Path(scratch))
