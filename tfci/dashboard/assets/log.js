// The log viewer. It holds one part of a log, and shows one page of that part's lines.
// #L12 is a line of the run's log, #log-3-L12 one of a test's, and #log-3 that log's end.

const LINES_ON_A_PAGE = 1000;

function loadPart(address) {
  return new Promise((resolve, reject) => {
    const script = document.createElement("script");
    script.onload = script.onerror = () => {
      script.remove();
      script.part ? resolve(script.part) : reject(new Error("that part of the log is missing"));
    };
    script.src = address;
    document.head.append(script);
  });
}

async function linesOf(packed) {
  const bytes = Uint8Array.from(atob(packed), (letter) => letter.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return (await new Response(stream).text()).split("\n");
}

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

function setUpViewer(viewer) {
  const logs = new Map(JSON.parse(document.getElementById("logs").textContent));
  const form = viewer.querySelector("form");
  const box = viewer.querySelector(".lines");
  const status = form.querySelector("output");
  const { log: chooser, line: lineField } = form.elements;
  let name, pages, current, held, latestRequest;

  const anchor = (line) => (name === "run" ? `#L${line}` : `#log-${name}-L${line}`);

  function choose(wanted) {
    name = chooser.value = logs.has(wanted) ? wanted : [...logs.keys()][0];
    pages = pagesOf(logs.get(name).parts);
  }

  function rowsOf(page, lines) {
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

  // `place` is "start", "end", or the number of a line to mark.
  async function show(index, place) {
    const request = (latestRequest = Symbol());
    current = Math.max(0, Math.min(index, pages.length - 1));
    const page = pages[current];
    form.elements.earlier.ariaDisabled = current === 0;
    form.elements.later.ariaDisabled = !pages[current + 1];
    if (!page) {
      status.value = "This log is empty.";
      return box.replaceChildren();
    }
    if (held?.part !== page.part) {
      const { folder, version } = viewer.dataset;
      const packed = page.part.data || loadPart(`${folder}/${name}-${page.number}.js?${version}`);
      held = { part: page.part, lines: Promise.resolve(packed).then(linesOf) };
      status.value = "Loading…";
    }
    let lines;
    try {
      lines = await held.lines;
    } catch (error) {
      held = null;
      status.value = `Cannot show the log: ${error.message}.`;
      return box.replaceChildren();
    }
    if (request !== latestRequest) return;
    box.style.setProperty("--digits", String(page.last).length);
    box.replaceChildren(...rowsOf(page, lines));
    const [first, last, total] = [page.first, page.last, pages.at(-1).last];
    const [from, to, all] = [first, last, total].map((count) => count.toLocaleString("en"));
    const elsewhere = name === "run" ? "script.log" : "the run's folder";
    const hasOnlyTheEnd = pages[0].first > 1 ? `. Earlier ones are in ${elsewhere}` : "";
    status.value = `Lines ${from} to ${to} of ${all}${hasOnlyTheEnd}`;
    const marked = box.children[place - first];
    marked?.setAttribute("aria-current", "location");
    const edge = place === "start" ? 0 : box.scrollHeight;
    box.scrollTop = marked ? marked.offsetTop - box.clientHeight / 3 : edge;
  }

  async function followTheAddress() {
    const [, wanted, line] = location.hash.match(/^#(?:log-(\w+))?-?(?:L(\d+))?$/) ?? [];
    if (name && !wanted && !line) return;
    choose(wanted ?? "run");
    const index = pages.findIndex((page) => page.last >= line);
    await show(index < 0 ? Infinity : index, Number(line) || "end");
    if (wanted || line) {
      viewer.scrollIntoView();
      box.focus({ preventScroll: true });
    }
  }

  const jumpTo = (hash) => (location.hash === hash ? followTheAddress() : (location.hash = hash));
  for (const [each, { title }] of logs) chooser.add(new Option(title, each));
  chooser.hidden = logs.size === 1;
  chooser.onchange = () => {
    choose(chooser.value);
    show(Infinity, "end");
  };
  form.elements.start.onclick = () => show(0, "start");
  form.elements.earlier.onclick = () => show(current - 1, current ? "end" : "start");
  form.elements.later.onclick = () => show(current + 1, pages[current + 1] ? "start" : "end");
  form.elements.end.onclick = () => show(Infinity, "end");
  form.onsubmit = (event) => {
    event.preventDefault();
    jumpTo(anchor(lineField.valueAsNumber));
  };
  // A line that is in view only gets its mark, and nothing moves.
  box.onclick = (event) => {
    if (!event.target.matches("a") || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    history.replaceState(null, "", event.target.href);
    box.querySelector("[aria-current]")?.removeAttribute("aria-current");
    event.target.parentNode.setAttribute("aria-current", "location");
  };
  for (const link of document.querySelectorAll("a[href^='#log-']")) {
    link.onclick = () => void jumpTo(link.hash);
  }
  addEventListener("hashchange", followTheAddress);
  viewer.hidden = false;
  followTheAddress();
}

addEventListener("DOMContentLoaded", () => {
  document.querySelectorAll("#viewer").forEach(setUpViewer);
});
