// A terminal's text as elements. Nothing in it is ever read as markup.
"use strict";

const PALETTE = [
  ...["#7d8899", "#ff7b76", "#62d38f", "#e8c15a", "#7fb0ff", "#d8a0ff", "#5fd0d8", "#d9dee6"],
  ...["#9aa5b5", "#ffa19d", "#8ce8b0", "#f5d98a", "#a8caff", "#e6c0ff", "#93e4ea", "#ffffff"],
];
const TERMINAL_CODE = /\x1b(?:\[([\d;:]*)m|\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*\x07?|[()].|.)/g;
// Most tools print no colour into a pipe, so their telling words get some here.
const TELLING = /\b(ERROR|FAIL(?:ED)?|TIMEOUT|error(?=:)|WARNING|FLAKY|warning(?=:)|PASSED)\b/;
const colourOfWord = (word) => PALETTE[word === "PASSED" ? 2 : /^(w|FLAKY)/i.test(word) ? 3 : 1];
const EFFECTS = {
  1: { fontWeight: "bold" },
  2: { opacity: ".75" },
  3: { fontStyle: "italic" },
  4: { textDecoration: "underline" },
  22: { fontWeight: "", opacity: "" },
  23: { fontStyle: "" },
  24: { textDecoration: "" },
  39: { color: "" },
  49: { backgroundColor: "" },
};

// Takes the numbers that follow 38 or 48.
function extendedColour(codes) {
  if (codes.shift() === 2) return `rgb(${codes.splice(0, 3)})`;
  const index = codes.shift();
  if (index < 16) return PALETTE[index];
  if (index > 231) return `rgb(${Array(3).fill(8 + 10 * (index - 232))})`;
  const levels = [36, 6, 1].map((weight) => Math.floor((index - 16) / weight) % 6);
  return `rgb(${levels.map((level) => level && 55 + 40 * level)})`;
}

function restyled(style, parameters) {
  const background = (colour) => `color-mix(in srgb, ${colour} 35%, transparent)`;
  const codes = parameters.split(/[;:]+/).map(Number);
  style = { ...style };
  while (codes.length) {
    const code = codes.shift();
    const colour = code % 10 < 8 && PALETTE[(code % 10) + (code >= 90 ? 8 : 0)];
    const tens = Math.floor(code / 10);
    if (code === 0) style = {};
    else if (code === 38) style.color = extendedColour(codes);
    else if (code === 48) style.backgroundColor = background(extendedColour(codes));
    else if (colour && (tens === 3 || tens === 9)) style.color = colour;
    else if (colour && (tens === 4 || tens === 10)) style.backgroundColor = background(colour);
    else Object.assign(style, EFFECTS[code]);
  }
  return style;
}

// Adds one line to `parent`, if there is one. Returns the style in which the next line starts.
function paint(line, style, parent) {
  // As in a terminal, a progress bar shows only its last state.
  const shownFrom = line.lastIndexOf("\r", line.search(/(?<!\r)\r*$/) - 1) + 1;
  let at = 0;
  const addUpTo = (end) => {
    const text = line.slice(Math.min(Math.max(at, shownFrom), end), end).replaceAll("\r", "");
    if (!parent || !text) return;
    (style.color ? [text] : text.split(TELLING)).forEach((piece, number) => {
      const span = parent.appendChild(document.createElement("span"));
      Object.assign(span.style, style, number % 2 && { color: colourOfWord(piece) });
      span.textContent = piece;
    });
  };
  for (const code of line.matchAll(TERMINAL_CODE)) {
    addUpTo(code.index);
    at = code.index + code[0].length;
    if (code[1] !== undefined) style = restyled(style, code[1]);
  }
  addUpTo(line.length);
  return style;
}

addEventListener("DOMContentLoaded", () => {
  for (const block of document.querySelectorAll("pre.terminal")) {
    const text = block.dataset.ansi ?? block.textContent;
    let style = {};
    block.replaceChildren();
    for (const line of text.split("\n")) {
      style = paint(line, style, block);
      block.append("\n");
    }
  }
});
