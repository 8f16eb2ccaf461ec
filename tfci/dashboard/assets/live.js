// Under `tfci dashboard --serve`, a page notices when its file changes.

const POLL_MILLISECONDS = 1500;

function offerReload() {
  // A list reloads by itself, unless that would take the reader's focus or selection.
  const isInUse = document.activeElement !== document.body || !getSelection().isCollapsed;
  if (!isInUse && !document.getElementById("log")) return location.reload();
  const button = document.body.appendChild(document.createElement("button"));
  Object.assign(button, { id: "reload", textContent: "New results: reload" });
  button.onclick = () => location.reload();
}

async function watch(version) {
  const response = await fetch(location.pathname, { method: "HEAD" }).catch(() => null);
  const hasChanged = response?.ok && !response.headers.get("Server-Timing")?.endsWith(version);
  if (hasChanged) offerReload();
  else setTimeout(watch, POLL_MILLISECONDS, version);
}

addEventListener("load", () => {
  const [navigation] = performance.getEntriesByType("navigation");
  const served = navigation?.serverTiming?.find((each) => each.name === "tfci");
  if (served) setTimeout(watch, POLL_MILLISECONDS, served.description);
});
