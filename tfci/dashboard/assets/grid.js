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
  group.addEventListener("focusin", (event) => moveStop(event.target));
  group.onkeydown = (event) => {
    const next = !event.altKey && !event.metaKey && neighbour(event.target, event.key);
    if (!next) return;
    event.preventDefault();
    next.focus();
  };
  group.onpointerover = ({ target }) => target.ariaLabel && (target.title = target.ariaLabel);
}

addEventListener("DOMContentLoaded", () => {
  document.querySelectorAll("[data-arrows]").forEach(setUpArrows);
});
