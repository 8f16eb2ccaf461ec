// Filters, whose state is the query of the page's address.

function setUpFilters(form) {
  const fields = ["q", "job", "env", "status"].map((name) => form.elements[name]);
  const items = [...document.querySelectorAll("[data-job]")].map((element) => {
    const { job, envs, status } = element.dataset;
    const cause = element.closest("[data-searched]")?.querySelectorAll("h3, p") ?? [];
    const text = [element, ...cause].map((each) => each.textContent).join(" ");
    return { element, job: [job], env: envs.split(","), status: [status], text: text.toLowerCase() };
  });

  const asked = new URLSearchParams(location.search);
  for (const field of fields) {
    const value = asked.get(field.name) ?? "";
    if (field.options) {
      const known = new Set([...items.flatMap((item) => item[field.name]), value]);
      const sorted = [...known].sort(new Intl.Collator("en", { numeric: true }).compare);
      for (const each of sorted) if (each) field.add(new Option(each, each));
    }
    field.value = value;
  }

  function apply() {
    const chosen = fields.filter((field) => field.value);
    const fits = (item, { name, value }) =>
      name === "q"
        ? value.toLowerCase().split(/\s+/).every((word) => item.text.includes(word))
        : item[name].includes(value);
    for (const item of items) item.element.hidden = !chosen.every((field) => fits(item, field));
    for (const group of document.querySelectorAll("[data-group]")) {
      group.hidden = !group.querySelector("[data-job]:not([hidden])");
      if (group.matches("details")) group.open = chosen.length > 0;
    }
    const rows = [...document.querySelector("[data-counted]").rows];
    const shown = rows.filter((row) => !row.hidden).length;
    form.querySelector("output").value = `${shown} of ${rows.length} cells`;
    for (const each of form.querySelectorAll("output, button")) each.hidden = !chosen.length;

    const query = new URLSearchParams(chosen.map(({ name, value }) => [name, value])).toString();
    for (const link of document.querySelectorAll("[data-keeps-filters]")) link.search = query;
    history.replaceState(null, "", location.pathname + (query && `?${query}`) + location.hash);
    dispatchEvent(new Event("filtered"));
  }

  form.oninput = apply;
  form.onsubmit = (event) => event.preventDefault();
  form.onreset = () => {
    fields[0].focus();
    setTimeout(apply);
  };
  addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target.matches("input, select")) return;
    event.preventDefault();
    fields[0].focus();
  });
  form.hidden = false;
  apply();
}

addEventListener("DOMContentLoaded", () => {
  document.querySelectorAll("#filters").forEach(setUpFilters);
});
