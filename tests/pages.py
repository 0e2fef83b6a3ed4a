"""Makes every kind of page and uses it in Chromium: pages.py RUNPROOF [FOLDER]

Each is opened on a phone and on a desk, in light and dark, and without script. FOLDER keeps them, with screenshots.
"""

import random
import re
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "benches"))
from browser import DAY, Project, chromium  # noqa: E402
from playwright.sync_api import expect  # noqa: E402

HOSTILE = "</script><img src=x onerror=alert(1)>" + "long" * 12
SUITE = """
[[benchmark]]
name = "costs"
harness = "go"
command = "cat costs"
repetitions = 8
warmups = 0
"""
PHONE, DESK = {"width": 360, "height": 740}, {"width": 1280, "height": 800}

# What is wrong with a page, with all its details open.
FAULTS = """() => {
  document.querySelectorAll('details').forEach((one, position) => one.open ||= position < 40);
  const root = document.documentElement, faults = [];
  const all = selector => [...document.querySelectorAll(selector)].filter(one => one.checkVisibility());
  if (root.scrollWidth > root.clientWidth) faults.push('it scrolls sideways');
  if (document.querySelector('link, [src]')) faults.push('it fetches something');
  for (const link of document.querySelectorAll('a[href^="#"]'))
    if (!document.getElementById(link.getAttribute('href').slice(1))) faults.push(`${link.hash} leads nowhere`);

  for (const chart of all('.plot > svg, .scale')) {
    const frame = chart.closest('.card').getBoundingClientRect();
    if (chart.getBoundingClientRect().width < 160) faults.push('a chart is too narrow');
    for (const axis of ['.up', '.across']) {
      const labels = [...chart.querySelectorAll(axis)].filter(one => one.getBoundingClientRect().width);
      if (new Set(labels.map(one => one.textContent)).size < labels.length) faults.push('labels repeat');
      labels.map(one => one.getBoundingClientRect()).forEach((box, at, boxes) => {
        if (box.left < frame.left || box.right > frame.right) faults.push(`${labels[at].textContent} is cut`);
        if (axis == '.across' && box.left < boxes[at - 1]?.right) faults.push(`${labels[at].textContent} overlaps`);
      });
    }
  }

  const pixel = new OffscreenCanvas(1, 1).getContext('2d', {willReadFrequently: true});
  const luminance = colour => {
    pixel.fillStyle = colour;
    pixel.fillRect(0, 0, 1, 1);
    const [red, green, blue] = [...pixel.getImageData(0, 0, 1, 1).data].map(value => value / 255)
      .map(value => value <= 0.04045 ? value / 12.92 : ((value + 0.055) / 1.055) ** 2.4);
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue + 0.05;
  };
  const behind = one => {
    const colour = getComputedStyle(one).backgroundColor;
    return colour == 'rgba(0, 0, 0, 0)' ? behind(one.parentElement) : colour;
  };
  const check = (elements, property, least) => elements.slice(0, 1500).forEach(one => {
    const ratio = luminance(getComputedStyle(one)[property]) / luminance(behind(one));
    if (Math.max(ratio, 1 / ratio) < least) faults.push(`${one.outerHTML.slice(0, 80)} lacks contrast`);
  });
  const hasText = one => one instanceof HTMLElement && [...one.childNodes].some(node => node.data?.trim());
  check(all('body *').filter(hasText), 'color', 4.5);
  check(all('svg text'), 'fill', 4.5);
  check(all('.line, .interval'), 'stroke', 3);
  check(all('.dot, .bar'), 'fill', 3);
  return [...new Set(faults)];
}"""


def costs(project, values):
    lines = (f"Benchmark{name} 1 {value} ns/op\n" for name, value in values.items())
    (project.tree / "costs").write_text("".join(lines))


def with_suite(folder, suite=SUITE):
    project = Project(folder, sys.argv[1])
    (project.tree / "runproof.toml").write_text(suite)
    return project


def report(project, page, *arguments, exits=0):
    project.runproof(*arguments, exits=(exits,))
    project.runproof("report", "--format", "html", "-o", page)
    project.runproof("report", "--format", "svg", "-o", page.with_suffix(".svg"))


def make_history(folder, pages):
    """Parse regresses and is mended. Sort regresses with the third night from the end, and stays so."""
    project = with_suite(folder)
    for night in range(12):
        project.days_ago = 11 - night
        costs(project, {"Parse": 9000 if 3 <= night < 6 else 6000, "Sort": 1300 if night >= 9 else 1000, "Hash": 70})
        project.commit(HOSTILE if night == 3 else f"Change number {night}")
        project.runproof("run", "--check-history", exits=(0, 4))
    project.runproof("history", "--output-dir", pages / "site")
    project.runproof("history", "--format", "html", "-o", pages / "history.html")
    (project.tree / "costs").unlink()
    project.commit("Lose a file")
    report(project, pages / "failed.html", "run", "--check-history", exits=1)
    project.runproof("history", "--format", "html", "-o", pages / "history-failed.html")


def make_comparisons(folder, pages):
    project, noise = with_suite(folder), random.Random(1)
    for count in (3, 300):
        base = {f"Case{number}": noise.randrange(100, 10**7) for number in range(count)}
        costs(project, base)
        project.commit("Before")
        costs(project, {name: cost * {1: 1.4, 2: 0.7}.get(at % 50, 1) for at, (name, cost) in enumerate(base.items())})
        project.commit("After")
        report(project, pages / f"compare-{count}.html", "compare", "HEAD~", "HEAD", exits=4)


def make_bisection(folder, pages):
    project = with_suite(folder, 'build = { command = "test ! -e broken", artifacts = ["costs"] }' + SUITE)
    for number in range(12):
        costs(project, {"Sort": 1500 if number >= 7 else 1000})
        (project.tree / "broken").touch() if number in (5, 6) else (project.tree / "broken").unlink(missing_ok=True)
        project.commit(f"Change number {number}")
    project.runproof("bisect", "HEAD~11", "HEAD", exits=(0, 4))
    project.runproof("report", "--format", "html", "-o", pages / "bisection.html")


def make_benches(folder, pages):
    project = Project(folder, sys.argv[1])
    modes = ",".join(f"{HOSTILE}{number}" if number == 0 else f"mode{number}" for number in range(10))
    scan = ["-L", "n", "1000,10000,100000,1000000", "-L", "mode", modes, "-n", "count {mode}", "-N", "seq {n}"]
    report(project, pages / "scan.html", "bench", "-r", "2", *scan)
    tools = ["-L", "text", "short,a much longer text", "-n", "echo", "-n", "printf", "echo {text}", "printf '{text}'"]
    report(project, pages / "words.html", "bench", "-r", "8", *tools)
    report(project, pages / "rivals.html", "bench", "-r", "8", "sleep 0.04", "sleep 0.01", "sleep 0.02")
    report(project, pages / "rivals-300.html", "bench", "-r", "1", *(f"true {number}" for number in range(300)))
    report(project, pages / "long-scan.html", "bench", "-r", "1", "-P", "n", "1000000", "1000040", "true {n}")
    report(project, pages / "undecided.html", "bench", "-r", "2", "--fail-on", "slower", "true", "true 1", exits=6)
    report(project, pages / "large.html", "bench", "-r", "10000", "true")
    report(project, pages / "stopped.html", "bench", "--deadline", "1s", "echo halfway; sleep 9", exits=1)


def faults_of(browser, path, is_keeping):
    for size, scheme, has_script in ((PHONE, "dark", True), (DESK, "light", True), (DESK, "dark", False)):
        with browser.new_context(viewport=size, color_scheme=scheme, java_script_enabled=has_script) as context:
            page, errors = context.new_page(), []
            page.on("pageerror", lambda error, errors=errors: errors.append(error))
            page.on("console", lambda message, errors=errors: errors.append(message.text))
            page.goto(path.as_uri())
            if is_keeping:
                page.screenshot(path=path.with_name(f"{path.stem}-{size['width']}-{scheme}.png"))
            outcome = page.title().split(":")[0]
            expect(page.locator("h1")).to_contain_text(outcome)
            if outcome != "Passed":
                expect(page.locator(".steps code").first).to_be_in_viewport(ratio=1)
            red = page.evaluate("parseInt(getComputedStyle(document.body).backgroundColor.slice(4))")
            assert (red < 128) == (scheme == "dark")
            for fault in page.evaluate(FAULTS) + errors:
                yield f"{path.name}, {size['width']} px, {scheme}: {fault}"


def use_history(browser, pages):
    page = browser.new_page(viewport=DESK)
    page.goto((pages / "site/index.html").as_uri())
    expect(page.locator(".regression")).to_have_text([re.compile(r"Sort.*\+30.0%.*Change number 9")])
    expect(page.locator("[data-due]")).to_be_hidden()

    page.get_by_label("Order").select_option("worst")
    expect(page.locator(".item").first).to_contain_text("Sort")
    page.get_by_label("Filter by name").fill("hash")
    expect(page.locator(".item:visible")).to_have_text([re.compile("Hash")])
    page.locator(".regression h3 a").click()
    plot = page.locator(":target .plot")
    expect(plot).to_be_in_viewport()

    plot.focus()
    for night in reversed(range(8, 12)):
        shown = rf'{"1.30" if night >= 9 else "1"} µs.*\n[\d-]+ [\d:]+ UTC\n\w{{10}} "Change number {night}" by dev'
        expect(plot.locator(".cursor")).to_have_text(re.compile(shown))
        page.keyboard.press("ArrowLeft")
    plot.hover(position={"x": 2, "y": 50})
    expect(plot.locator(".cursor")).to_contain_text("Change number 0")
    plot.click(position={"x": plot.bounding_box()["width"] - 2, "y": 50})
    expect(page).to_have_title(re.compile("^Regressed: .*Sort"))
    page.get_by_role("link", name="History").click()
    expect(page).to_have_url(re.compile("index.html$"))

    page.clock.set_fixed_time(time.time() + 5 * DAY)
    page.reload()
    expect(page.locator("[data-due]")).to_be_visible()

    page = browser.new_page(viewport=PHONE, has_touch=True)
    page.goto((pages / "site/index.html").as_uri())
    page.locator(".regression .plot").tap(position={"x": 2, "y": 50})
    page.locator(".cursor a", has_text="Change number 0").tap()
    expect(page).to_have_title(re.compile("^Passed"))

    page = browser.new_page(java_script_enabled=False)
    page.goto((pages / "history.html").as_uri() + "#costs.benchmarksort")
    expect(page.locator(":target .plot")).to_be_in_viewport()
    assert len(re.findall(r"\d+-\d+-\d+\t\w{10}\t1", page.locator(":target .values").text_content())) == 12


def use_reports(browser, pages):
    page = browser.new_page(viewport=DESK)
    page.goto((pages / "compare-300.html").as_uri())
    expect(page.locator(".changes .dot")).to_have_count(300)
    page.get_by_label("Changed only").check()
    expect(page.locator(".changes tbody tr:visible")).to_have_count(12)
    page.goto((pages / "scan.html").as_uri())
    expect(page.locator(".lead polyline")).to_have_count(10)
    expect(page.locator(".lead .key")).to_have_count(10)
    cut = """[...document.querySelectorAll('text')].filter(one => {
      const box = one.getBoundingClientRect(), frame = document.documentElement.getBoundingClientRect();
      return box.left < frame.left || box.right > frame.right || box.bottom > frame.bottom;
    }).map(one => one.textContent)"""
    for picture in pages.glob("*.svg"):
        page.goto(picture.as_uri())
        assert page.locator("parsererror").count() == 0 and not page.evaluate(cut), (picture, page.evaluate(cut))


def main(folder):
    pages = folder / "pages"
    pages.mkdir(parents=True)
    for make in (make_history, make_comparisons, make_bisection, make_benches):
        make(folder / make.__name__, pages)
    with chromium() as browser:
        paths = [*sorted(pages.glob("*.html")), max(pages.glob("site/runs/*.html"))]
        faults = [fault for path in paths for fault in faults_of(browser, path, len(sys.argv) > 2)]
        assert not faults, "\n".join(faults)
        use_history(browser, pages)
        use_reports(browser, pages)
    print("The pages fit, read and work, in light and dark.")


with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
    main(Path(sys.argv[2] if len(sys.argv) > 2 else scratch).resolve())
