// Filters, whose state is the query of the page's address. search_index.py writes what they go by.

const FILTERS = ["q", "job", "env", "status"];

function cellsOf(index) {
  const lower = (texts) => texts.map((text) => text.toLowerCase());
  const [commits, suites] = [lower(index.commits), lower(index.suites)];
  return Object.entries(index.cells).map(([name, cell]) => ({
    name,
    job: [cell.job],
    env: cell.envs.split(","),
    status: [cell.status],
    title: `${cell.job} ${cell.envs}`.toLowerCase(),
    failed: cell.failed.toLowerCase(),
    commits: cell.commits.map((number) => commits[number]),
    suite: suites[cell.suite],
  }));
}

// A word that is in the name of a failing test means the cells where it failed, not all that run it.
function matcherOf(word, cells) {
  const isOfAFailure = cells.some((cell) => cell.failed.includes(word));
  const isOfACell = cells.some((cell) => cell.title.includes(word));
  return (cell) =>
    cell.title.includes(word) ||
    cell.failed.includes(word) ||
    (!isOfAFailure &&
      !isOfACell &&
      (cell.suite.includes(word) || cell.commits.some((commit) => commit.includes(word))));
}

function itemsOnThePage(cells) {
  const byName = new Map(cells.map((cell) => [cell.name, cell]));
  const texts = new Map();
  const textOf = (failure) => {
    const parts = [...failure.querySelectorAll("h3, p")].map((each) => each.textContent);
    return [failure.dataset.words, ...parts].join(" ").toLowerCase();
  };
  return [...document.querySelectorAll("[data-cell]")].map((element) => {
    const failure = element.closest("[data-words]");
    if (failure && !texts.has(failure)) texts.set(failure, textOf(failure));
    return { element, cell: byName.get(element.dataset.cell), text: texts.get(failure) };
  });
}

function showTally(cells) {
  for (const entry of document.querySelectorAll("#tally [data-status]")) {
    const count = cells.filter((cell) => cell.status[0] === entry.dataset.status).length;
    const text = entry.firstChild.lastChild;
    text.data = text.data.replace(/^\d+/, count);
    entry.hidden = !count;
  }
}

function setUpFilters(form) {
  const fields = FILTERS.map((name) => form.elements[name]);
  const [search, ...menus] = fields;
  const cells = cellsOf(window.searchIndex);
  const items = itemsOnThePage(cells).filter((item) => item.cell);
  let isTyping = false;

  const query = () => {
    const chosen = fields.filter((field) => field.value).map(({ name, value }) => [name, value]);
    return chosen.length ? `?${new URLSearchParams(chosen)}` : "";
  };

  function readTheAddress() {
    const asked = new URLSearchParams(location.search);
    for (const menu of menus) {
      const known = new Set([...cells.flatMap((cell) => cell[menu.name]), asked.get(menu.name)]);
      const sorted = [...known].filter(Boolean).sort(new Intl.Collator("en", { numeric: true }).compare);
      const label = (each) => (menu.name === "status" ? each.replace("_", " ") : each);
      menu.replaceChildren(menu.options[0], ...sorted.map((each) => new Option(label(each), each)));
    }
    for (const field of fields) field.value = asked.get(field.name) ?? "";
    isTyping = false;
    apply();
  }

  function apply() {
    const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
    const matchers = words.map((word) => matcherOf(word, cells));
    const isChosen = (cell) => menus.every(({ name, value }) => !value || cell[name].includes(value));
    const kept = new Set(cells.filter((cell) => isChosen(cell) && matchers.every((it) => it(cell))));
    for (const { element, cell, text } of items.filter((item) => item.text !== undefined)) {
      const says = (word) => text.includes(word) || cell.title.includes(word);
      element.hidden = !(isChosen(cell) && words.every(says));
      if (!element.hidden) kept.add(cell);
    }
    for (const { element, cell } of items.filter((item) => item.text === undefined)) {
      element.hidden = !kept.has(cell);
    }
    const isFiltered = Boolean(query());
    for (const group of document.querySelectorAll("[data-group]")) {
      group.hidden = !group.querySelector("[data-cell]:not([hidden])");
      if (group.matches("details")) group.open = isFiltered;
    }
    showTally([...kept]);
    form.querySelector("output").value = `${kept.size} of ${cells.length} cells`;
    for (const each of form.querySelectorAll("output, button")) each.hidden = !isFiltered;
    document.getElementById("no-match").hidden = !isFiltered || kept.size > 0;
    for (const link of document.querySelectorAll("[data-keeps-filters]")) link.search = query();
    dispatchEvent(new Event("filtered"));
  }

  // Back undoes one choice, or all the typing since the field was entered.
  function change(field) {
    const goesOn = isTyping && field === search;
    history[goesOn ? "replaceState" : "pushState"](null, "", location.pathname + query());
    isTyping = field === search;
    apply();
  }

  form.oninput = (event) => change(event.target);
  form.onsubmit = (event) => event.preventDefault();
  search.onblur = () => (isTyping = false);
  form.onreset = () => {
    search.focus();
    setTimeout(change);
  };
  // A browser puts the fields' old values back only after this event.
  addEventListener("popstate", () => setTimeout(readTheAddress));
  addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target.matches("input, select")) return;
    event.preventDefault();
    search.focus();
  });
  form.hidden = false;
  readTheAddress();
}

addEventListener("DOMContentLoaded", () => {
  if (window.searchIndex) document.querySelectorAll("#filters").forEach(setUpFilters);
});
