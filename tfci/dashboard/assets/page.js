// The theme, and commands that can be copied.

const THEMES = ["auto", "light", "dark"];

function savedTheme(chosen) {
  try {
    if (chosen) localStorage.setItem("tfci-theme", chosen);
    return localStorage.getItem("tfci-theme") ?? "auto";
  } catch {
    return chosen ?? "auto"; // the browser allows no storage
  }
}

// Before the first paint, so that nothing flashes.
document.documentElement.dataset.theme = savedTheme();

function setUpTheme(button) {
  const root = document.documentElement.dataset;
  const label = () => (button.textContent = `Theme: ${root.theme}`);
  button.onclick = () => {
    root.theme = savedTheme(THEMES[(THEMES.indexOf(root.theme) + 1) % THEMES.length]);
    label();
  };
  label();
  button.hidden = false;
}

// "." is this page.
function addressForAShell(page) {
  const url = new URL(page === "." ? location.href : page, location.href);
  url.search = url.hash = url.username = url.password = "";
  return /^[\w%+,./:=@-]+$/.test(url.href) ? url.href : `'${url.href.replaceAll("'", "%27")}'`;
}

async function copy(text) {
  try {
    await navigator.clipboard.writeText(text);
    return true;
  } catch {
    // A site on plain HTTP has no other way.
    const supply = (event) => {
      event.clipboardData.setData("text/plain", text);
      event.preventDefault();
    };
    document.addEventListener("copy", supply, { once: true });
    return document.execCommand("copy");
  }
}

function setUpCopy(button) {
  const label = [...button.childNodes];
  button.onclick = async () => {
    const line = () => `tfci repro ${document.querySelector("[name=tfci-repro]").content}`;
    const text = button.dataset.copy === "line" ? line() : button.previousSibling.textContent;
    button.textContent = (await copy(text)) ? "Copied" : "Not copied";
    setTimeout(() => button.replaceChildren(...label), 2000);
  };
  button.ariaLive = "polite";
  button.hidden = false;
}

addEventListener("DOMContentLoaded", () => {
  setUpTheme(document.getElementById("theme"));
  for (const code of document.querySelectorAll("[data-verb]")) {
    const addresses = code.dataset.pages.split(" ").map(addressForAShell);
    code.textContent = ["tfci", code.dataset.verb, ...addresses].join(" ");
  }
  for (const time of document.querySelectorAll(".built time")) {
    const days = Math.floor((Date.now() - Date.parse(time.dateTime)) / 86_400_000);
    if (days > 1) time.append(`, ${days} days ago`);
  }
  document.querySelectorAll("[data-copy]").forEach(setUpCopy);
});
