// A grid or strip of results is one stop for Tab, and the arrow keys move within it.

function neighbour(link, key) {
  const row = link.closest("tr, .strip");
  const beside = [...row.querySelectorAll("a")];
  const at = beside.indexOf(link);
  const along = { ArrowLeft: at - 1, ArrowRight: at + 1, Home: 0, End: beside.length - 1 };
  if (key in along) return beside[along[key]];
  const onward = { ArrowUp: "previousElementSibling", ArrowDown: "nextElementSibling" }[key];
  if (!onward || !row.cells) return null;
  let other = row[onward];
  while (other?.hidden) other = other[onward];
  const distance = (each) => Math.abs(each.parentNode.cellIndex - link.parentNode.cellIndex);
  return [...(other?.querySelectorAll("a") ?? [])].sort((a, b) => distance(a) - distance(b))[0];
}

// A browser takes what is behind the column of names to be in view.
function uncover(square) {
  const names = square.closest("tr").cells[0].getBoundingClientRect();
  const hidden = names.right + 4 - square.getBoundingClientRect().left;
  if (hidden > 0) square.closest(".scrolls").scrollLeft -= hidden;
}

// A tooltip is only for a mouse.
function tell(square) {
  if (!square.matches(".sq")) return;
  square.title = square.ariaLabel;
  const caption = document.getElementById("pointed");
  if (caption) caption.textContent = square.ariaLabel;
}

function setUpArrows(group) {
  let stop = null;
  const moveStop = (link) => {
    if (stop) stop.tabIndex = -1;
    stop = link;
    if (stop) stop.tabIndex = 0;
  };
  const restart = () => moveStop(group.querySelector("tr:not([hidden]) .sq, :scope > .sq"));
  for (const link of group.querySelectorAll("a")) link.tabIndex = -1;
  restart();
  addEventListener("filtered", restart);
  group.addEventListener("focusin", ({ target }) => {
    moveStop(target);
    if (group.rows && target.matches(".sq:focus-visible")) uncover(target);
    tell(target);
  });
  group.onkeydown = (event) => {
    const next = !event.altKey && !event.metaKey && neighbour(event.target, event.key);
    if (!next) return;
    event.preventDefault();
    next.focus();
  };
  group.onpointerover = ({ target }) => tell(target);
}

addEventListener("DOMContentLoaded", () => {
  document.querySelectorAll("[data-arrows]").forEach(setUpArrows);
});
