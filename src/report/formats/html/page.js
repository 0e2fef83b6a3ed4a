// Adds filtering, sorting and the details of a point. Every page is whole without it.

/**
 * @template {Element} T
 * @param {ParentNode} parent
 * @param {string} selector
 * @param {new () => T} kind
 * @returns {T[]}
 */
function all(parent, selector, kind) {
  return [...parent.querySelectorAll(selector)].flatMap((element) => (element instanceof kind ? [element] : []));
}

/** @type {Record<string, (one: HTMLElement, other: HTMLElement) => number>} */
const orders = {
  name: (one, other) => (one.dataset.name ?? "").localeCompare(other.dataset.name ?? "", "en", { numeric: true }),
  worst: (one, other) => Number(other.dataset.worsening ?? 1) - Number(one.dataset.worsening ?? 1),
  best: (one, other) => orders.worst(other, one),
};

/** @param {HTMLElement} list */
function addControls(list) {
  const [controls] = all(list, ".controls", HTMLElement);
  if (!controls) return;
  const [search, changedOnly] = all(controls, "input", HTMLInputElement);
  const [order] = all(controls, "select", HTMLSelectElement);
  const [count] = all(controls, "output", HTMLOutputElement);
  const items = all(list, "[data-name]", HTMLElement);
  const filter = () => {
    const words = search.value.toLowerCase().split(/\s+/);
    for (const item of items) {
      const name = (item.dataset.name ?? "").toLowerCase();
      item.hidden = !words.every((word) => name.includes(word)) || (changedOnly.checked && !item.dataset.worsening);
    }
    const shown = items.filter((item) => !item.hidden).length;
    count.value = shown < items.length ? `${shown} of ${items.length}` : "";
  };
  search.addEventListener("input", filter);
  changedOnly.addEventListener("input", filter);
  order.addEventListener("input", () => {
    items[0].parentElement?.append(...(order.value ? [...items].sort(orders[order.value]) : items));
  });
  // A link to an item that the filter hides would lead nowhere.
  document.addEventListener("click", ({ target }) => {
    const link = target instanceof Element ? target.closest("a[href^='#']") : null;
    const goal = document.getElementById(link?.getAttribute("href")?.slice(1) ?? "");
    if (goal && list.contains(goal) && goal.closest("[hidden]")) {
      [search.value, changedOnly.checked] = ["", false];
      filter();
    }
  });
  search.value = new URLSearchParams(location.search).get("q") ?? "";
  if (search.value) filter();
  controls.hidden = false;
}

/**
 * The points of a series, oldest first, from its first line and its list of values.
 * @param {HTMLElement} series
 */
function pointsOf(series) {
  const occasions = all(all(document, "#occasions", HTMLTemplateElement)[0].content, "a", HTMLAnchorElement);
  const own = (series.dataset.occasions ?? "").split(" ").flatMap((range) => {
    const [first, last] = range.split("-").map(Number);
    return occasions.slice(first, last + 1);
  });
  const values = (series.querySelector(".values")?.textContent ?? "").trimEnd().split("\n").reverse();
  const [line] = all(series, "polyline", SVGPolylineElement);
  const width = line.ownerSVGElement?.viewBox.baseVal.width ?? 1;
  return own.map((occasion, index) => ({
    place: line.points[index].x / width,
    text: `${values[index].split("\t")[2]}\n${occasion.textContent}`,
    link: occasion.getAttribute("href") ?? "",
  }));
}

/**
 * Shows the point that is nearest to the pointer. The arrow keys move on, and Enter or a click opens its run.
 * @param {HTMLElement} plot
 * @param {HTMLElement} series
 */
function addCursor(plot, series) {
  const points = pointsOf(series);
  const cursor = Object.assign(document.createElement("div"), { className: "cursor", hidden: true });
  const tip = cursor.appendChild(document.createElement("a"));
  plot.append(cursor);
  let current = points.length - 1;
  /** @param {number} index */
  const show = (index) => {
    current = Math.max(0, Math.min(index, points.length - 1));
    const { place, text, link } = points[current];
    cursor.style.setProperty("--place", `${place * 100}%`);
    cursor.hidden = false;
    Object.assign(tip, { textContent: text, href: link });
  };
  /** @param {PointerEvent} event */
  const follow = ({ clientX, target }) => {
    const { left, width } = plot.getBoundingClientRect();
    const distances = points.map(({ place }) => Math.abs(left + place * width - clientX));
    if (target !== tip) show(distances.lastIndexOf(distances.reduce((least, own) => Math.min(least, own))));
  };
  plot.addEventListener("pointermove", follow);
  plot.addEventListener("pointerdown", follow);
  // A finger has no hover: its first tap shows the point, and a tap on that opens the run.
  plot.addEventListener("click", (event) => {
    if (event instanceof PointerEvent && event.pointerType === "mouse" && event.target !== tip) tip.click();
  });
  plot.addEventListener("pointerleave", ({ pointerType }) => (cursor.hidden = pointerType === "mouse"));
  plot.addEventListener("keydown", (event) => {
    if (event.key === "ArrowLeft") show(current - 1);
    else if (event.key === "ArrowRight") show(current + 1);
    else if (event.key === "Enter" && event.target === plot) tip.click();
  });
  show(current);
}

all(document, "[data-list]", HTMLElement).forEach(addControls);

for (const chart of all(document, "[data-points-of]", HTMLElement)) {
  const [plot] = all(chart, ".plot", HTMLElement);
  const series = document.getElementById(chart.dataset.pointsOf ?? "");
  plot.tabIndex = 0;
  for (const event of ["pointerenter", "focus"]) {
    plot.addEventListener(event, () => series && !plot.querySelector(".cursor") && addCursor(plot, series));
  }
}

for (const notice of all(document, "[data-due]", HTMLElement)) {
  notice.hidden = Date.now() < Number(notice.dataset.due);
  if (!notice.hidden) notice.closest(".good")?.classList.replace("good", "warn");
}
