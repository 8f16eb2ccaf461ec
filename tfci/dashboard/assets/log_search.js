// Searching a whole log. The text is in the address, as ?find=TEXT.

const MOST_MATCHES = 1_000_000;
// TERMINAL_CODE is for one line, and could take a line's end with it.
const CODE_WITHIN_A_LINE = /\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*\x07?|[()].|.)/g;

// Adds the number of each line that has a match, and of its part.
function findInPart(text, pattern, part, number, found) {
  if (text.includes("\x1b")) text = text.replace(CODE_WITHIN_A_LINE, "");
  let [line, at] = [part.first, 0];
  for (pattern.lastIndex = 0; found.lines.length < MOST_MATCHES && pattern.test(text); ) {
    let end;
    while ((end = text.indexOf("\n", at)) >= 0 && end < pattern.lastIndex) [line, at] = [line + 1, end + 1];
    if (found.lines.at(-1) !== line) {
      found.lines.push(line);
      found.parts.push(number);
    }
    if (end < 0) break;
    pattern.lastIndex = end;
  }
}

// `viewed` gives the log and the marked line, and `show` goes to a line.
function setUpSearch(form, chooser, viewed, show) {
  const field = form.elements.find;
  const output = form.querySelector("output");
  let search = null;

  async function find(log, text, isWanted) {
    const pattern = new RegExp(text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), "gi");
    const found = { lines: [], parts: [] };
    let number = 0;
    for await (const part of eachPart(log, textOfPart)) {
      if (!isWanted() || found.lines.length === MOST_MATCHES) break;
      findInPart(part, pattern, log.parts[number], number++, found);
      output.value = `Searching… ${Math.floor((100 * number) / log.parts.length)}%`;
    }
    return found;
  }

  // `step` is 1 or -1 to move, and 0 only to count.
  async function go(step) {
    const [{ log }, text] = [viewed(), field.value];
    const query = text && `?${new URLSearchParams({ find: text })}`;
    history.replaceState(null, "", location.pathname + query + location.hash);
    const isNew = search?.log !== log || search.text !== text;
    if (isNew) search = text ? { log, text } : null;
    if (!search) return void (output.value = "");
    const asked = search;
    try {
      const { lines, parts } = await (asked.found ??= find(log, text, () => search === asked));
      if (search !== asked) return;
      if (!lines.length) return void (output.value = "No line has this text.");
      const { marked } = viewed();
      let index = lines.indexOf(marked);
      if (step > 0) index = isNew ? 0 : Math.max(0, lines.findIndex((line) => line > marked));
      if (step < 0) index = (lines.findLastIndex((line) => line < marked) + lines.length) % lines.length;
      if (step) await show(lines[index], { part: parts[index] });
      const total = counted(lines.length) + (lines.length === MOST_MATCHES ? " or more" : "");
      output.value = index < 0 ? `${total} found` : `Match ${counted(index + 1)} of ${total}`;
    } catch (error) {
      search = null;
      output.value = `Cannot search: ${error.message}.`;
    }
  }

  form.onsubmit = (event) => {
    event.preventDefault();
    go(1);
  };
  form.elements.previous.onclick = () => go(-1);
  field.onkeydown = (event) => {
    if (event.key !== "Enter" || !event.shiftKey) return;
    event.preventDefault();
    go(-1);
  };
  field.oninput = () => field.value || go(0);
  chooser.addEventListener("change", () => go(0));
  field.value = new URLSearchParams(location.search).get("find") ?? "";
  if (field.value) go(/L\d/.test(location.hash) ? 0 : 1);
}
