// The log viewer. It holds one part of a log, and shows one page of that part's lines.
// #L12 is a line of the run's log, #log-3-L12 one of a test's, and #log-3 that log's failure.

const LINES_ON_A_PAGE = 1000;

// Every page of a log. They are counted back from each part's end, so that the last is full.
function pagesOf(parts) {
  return parts.flatMap((part, number) => {
    const pages = [];
    for (let last = part.last; last >= part.first; last -= LINES_ON_A_PAGE) {
      pages.push({ part, number, first: Math.max(part.first, last - LINES_ON_A_PAGE + 1), last });
    }
    return pages.reverse();
  });
}

const counted = (number) => number.toLocaleString("en");

function rowsOf(page, lines, anchor) {
  const rows = [];
  let style = {};
  for (let line = page.part.first; line <= page.last; line++) {
    const text = lines[line - page.part.first];
    if (line < page.first) {
      if (text.includes("\x1b")) style = paint(text, style);
      continue;
    }
    const [row, link, content] = ["div", "a", "span"].map((tag) => document.createElement(tag));
    Object.assign(link, { href: anchor(line), textContent: line, tabIndex: -1 });
    style = paint(text, style, content);
    row.append(link, content);
    rows.push(row);
  }
  return rows;
}

function setUpViewer(viewer) {
  const logs = new Map(
    JSON.parse(document.getElementById("logs").textContent).map(([name, log]) => [
      name,
      { ...log, name, ...viewer.dataset, pages: pagesOf(log.parts) },
    ]),
  );
  const [form, searchForm] = viewer.querySelectorAll("form");
  const box = viewer.querySelector(".lines");
  const status = viewer.querySelector("[role=status]");
  const { log: chooser, line: lineField } = form.elements;
  let log, current, marked, held, latestRequest;

  const anchor = (line) => (log.name === "run" ? `#L${line}` : `#log-${log.name}-L${line}`);
  const lastLine = () => log.pages.at(-1)?.last ?? 0;

  function choose(name) {
    log = logs.get(name) ?? logs.values().next().value;
    chooser.value = log.name;
  }

  function describe(page, problem) {
    const elsewhere = log.name === "run" ? "script.log" : "the run's folder";
    const hasOnlyTheEnd = log.pages[0].first > 1 ? `. Earlier ones are in ${elsewhere}` : "";
    const range = `${counted(page.first)} to ${counted(page.last)} of ${counted(lastLine())}`;
    status.textContent = `${problem}Lines ${range}${hasOnlyTheEnd}`;
  }

  function mark(row, line) {
    box.querySelector("[aria-current]")?.removeAttribute("aria-current");
    row.setAttribute("aria-current", "location");
    marked = line;
  }

  // A long line is in several parts, so a caller that knows which one it means says so.
  async function show(wanted, { part, problem = "", namesIt = true } = {}) {
    const request = (latestRequest = Symbol());
    const { pages } = log;
    if (!pages.length) {
      if (namesIt) history.replaceState(null, "", `#log-${log.name}`);
      status.textContent = `${problem}This log is empty.`;
      return box.replaceChildren();
    }
    const line = (marked = Math.max(pages[0].first, Math.min(wanted, lastLine())));
    if (line !== wanted) problem += `There is no line ${counted(wanted)} here. `;
    if (namesIt) history.replaceState(null, "", anchor(line));
    current = pages.findIndex((page) => page.last >= line && page.number >= (part ?? 0));
    const page = pages[current];
    form.elements.earlier.ariaDisabled = current === 0;
    form.elements.later.ariaDisabled = !pages[current + 1];
    if (held?.part !== page.part) {
      held = { part: page.part, lines: textOfPart(log, page.number).then((it) => it.split("\n")) };
      status.textContent = "Loading…";
    }
    try {
      const lines = await held.lines;
      if (request !== latestRequest) return;
      box.replaceChildren(...rowsOf(page, lines, anchor));
    } catch (error) {
      held = null;
      status.textContent = `Cannot show the log: ${error.message}.`;
      return box.replaceChildren();
    }
    box.style.setProperty("--digits", String(page.last).length);
    describe(page, problem);
    const row = box.children[line - page.first];
    mark(row, line);
    box.scrollTop = row.offsetTop - box.clientHeight / 3;
    if (namesIt) row.firstChild.scrollIntoView({ block: "nearest" });
  }

  function turnTo(index, edge) {
    const page = log.pages.at(index);
    if (page) show(page[edge], { part: page.number });
  }

  const opening = () => (log.failure >= log.pages[0]?.first ? log.failure : lastLine());

  async function followTheAddress() {
    const [, name, line] = location.hash.match(/^#(?:log-(\w+))?-?(?:L(\d+))?$/) ?? [];
    const isNamed = Boolean(name || line);
    if (log && !isNamed) return;
    choose(name ?? "run");
    const isThere = !isNamed || logs.has(name ?? "run");
    const problem = isThere ? "" : "This run has no such log. ";
    await show(line && isThere ? Number(line) : opening(), { problem, namesIt: isNamed });
    if (isNamed) {
      viewer.scrollIntoView();
      box.focus({ preventScroll: true });
    }
  }

  const jumpTo = (hash) => (location.hash === hash ? followTheAddress() : (location.hash = hash));
  for (const { title, name } of logs.values()) chooser.add(new Option(title, name));
  chooser.hidden = logs.size === 1;
  chooser.onchange = () => {
    choose(chooser.value);
    show(opening());
  };
  form.elements.start.onclick = () => turnTo(0, "first");
  form.elements.earlier.onclick = () => turnTo(Math.max(0, current - 1), current ? "last" : "first");
  form.elements.later.onclick = () =>
    log.pages[current + 1] ? turnTo(current + 1, "first") : turnTo(-1, "last");
  form.elements.end.onclick = () => turnTo(-1, "last");
  form.elements.download.onclick = () =>
    downloadLog(log).catch((error) => (status.textContent = `Cannot download: ${error.message}.`));
  form.onsubmit = (event) => {
    event.preventDefault();
    jumpTo(anchor(lineField.valueAsNumber));
  };
  // A line that is in view only gets its mark, and nothing moves.
  box.onclick = (event) => {
    if (!event.target.matches("a") || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    history.replaceState(null, "", event.target.hash);
    mark(event.target.parentNode, Number(event.target.textContent));
  };
  for (const link of document.querySelectorAll("a[href^='#log-']")) {
    link.onclick = (event) => {
      event.preventDefault();
      jumpTo(link.hash);
    };
  }
  addEventListener("hashchange", followTheAddress);
  viewer.hidden = false;
  followTheAddress();
  setUpSearch(searchForm, chooser, () => ({ log, marked }), show);
}

addEventListener("DOMContentLoaded", () => {
  document.querySelectorAll("#viewer").forEach(setUpViewer);
});
