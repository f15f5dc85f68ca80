"use strict";

const byId = (id) => document.getElementById(id);
const entries = [...document.querySelectorAll("#overview tbody")];
const controls = ["search", "status", "rule"].map(byId);

function filter() {
  const [search, status, rule] = controls.map((control) => control.value);
  const words = search.toLowerCase().split(/\s+/);
  let shown = 0;
  for (const entry of entries) {
    const [, file, model] = entry.rows[0].cells;
    const text = `${file.textContent} ${model.textContent} ${entry.dataset.rules}`.toLowerCase();
    const matches =
      words.every((word) => text.includes(word)) &&
      (!status || entry.dataset.status === status) &&
      (!rule || entry.dataset.rules.split(" ").includes(rule));
    entry.hidden = byId(file.firstChild.hash.slice(1)).hidden = !matches;
    shown += matches;
  }
  byId("clear").disabled = !(search || status || rule);
  // This is printed too, so that a filtered copy cannot pass for the whole.
  byId("shown").value = shown < entries.length ? `Filtered: ${shown} of ${entries.length} files shown` : "";
}

function clearFilters() {
  for (const control of controls) control.value = "";
  filter();
}

function expandFile(hash) {
  const file = byId(hash.slice(1));
  if (!file?.matches(".file")) return null;
  if (file.hidden) clearFilters();
  file.open = true;
  return file;
}

function openFile(hash) {
  expandFile(hash)?.scrollIntoView();
}

if (entries.length) {
  byId("filters").hidden = false;
  byId("filters").addEventListener("input", filter);
  byId("clear").addEventListener("click", clearFilters);
  // A second click on the same link changes no hash. Scrolling here would change the position that Back restores.
  byId("overview").addEventListener("click", (event) => expandFile(event.target.hash ?? ""));
  addEventListener("hashchange", () => openFile(location.hash));
  addEventListener("pageshow", () => {
    filter();
    openFile(location.hash);
  });
}

let openedForPrint = [];
addEventListener("beforeprint", () => {
  openedForPrint = [...document.querySelectorAll("details:not([open])")];
  for (const details of openedForPrint) details.open = true;
});
addEventListener("afterprint", () => {
  for (const details of openedForPrint) details.open = false;
});
