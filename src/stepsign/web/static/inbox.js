// Adds and removes the rows of a list, and stops a form that would be sent twice or turned away.

const MAX_BYTES = 10 * 1024 * 1024;

function addRow(list) {
  const path = list.dataset.list;
  const row = list.querySelector(":scope > template").innerHTML;
  const rows = list.querySelector(":scope > .rows");
  rows.insertAdjacentHTML("beforeend", row.replaceAll(`${path}.#`, `${path}.${list.dataset.next++}`));
  showAsked();
  rows.lastElementChild.querySelector("input, select, textarea")?.focus();
}

function isTooLarge(form) {
  const sizeOf = ([name, value]) => value.size ?? value.length * (name.startsWith("_file:") ? 0.75 : 1);
  return [...new FormData(form)].reduce((sum, entry) => sum + sizeOf(entry), 0) > MAX_BYTES;
}

document.addEventListener("click", ({ target }) => {
  const list = target.closest("[data-list]");
  if (target.matches("[data-add]")) addRow(list);
  if (target.matches("[data-remove]")) {
    target.closest(".row").remove();
    list.querySelector(":scope > [data-add]").focus();
  }
});

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (form.ariaBusy) {
    event.preventDefault();
  } else if (isTooLarge(form)) {
    event.preventDefault();
    alert(form.dataset.tooLarge);
  } else {
    form.ariaBusy = "true";
    setTimeout(() => (form.ariaBusy = null), 3000); // the network may have dropped it
  }
});

// In a form with lines, Enter goes on to the next field.
document.addEventListener("keydown", (event) => {
  const { target } = event;
  if (event.key !== "Enter" || event.isComposing || !target.form?.querySelector("[data-list]")) return;
  if (!target.matches('input:not([type="file"]), select')) return;
  event.preventDefault();
  const fields = [...target.form.querySelectorAll('input:not([type="file"]), select, textarea, [data-add], .primary')];
  fields.slice(fields.indexOf(target) + 1).find((each) => each.checkVisibility())?.focus();
});

// A figure that is scrolled out of sight would be signed unread: too wide a table becomes cards.
function fitTables(within) {
  const tables = [...within.querySelectorAll(".scroll > table:not(details:not([open]) *)")];
  for (const table of tables) table.classList.remove("stacked");
  // The outer ones first, and all measured before any changes: each change costs a layout.
  for (const inner of [false, true]) {
    const level = tables.filter((table) => table.matches("table table") === inner);
    const wide = level.filter(({ parentElement: box }) => box.scrollWidth > box.clientWidth + 1);
    wide.forEach(stack);
  }
}

function stack(table) {
  const [head, ...rows] = table.rows;
  for (const cell of rows.flatMap((row) => [...row.cells])) {
    cell.dataset.label = head.cells[cell.cellIndex].textContent;
  }
  table.classList.add("stacked");
}

fitTables(document);
addEventListener("resize", () => fitTables(document));
addEventListener("toggle", ({ target }) => fitTables(target), true);

// A field or row that only some choices ask for is shown while one of them is made.
function showAsked() {
  const asked = new Map();
  for (const option of document.querySelectorAll("[data-asks]")) {
    const split = option.closest("tbody")?.querySelector(".split :checked");
    const share = split && option.closest("td").querySelector(".share [type=text]");
    const made = share ? share.value.trim() : option.checked || option.selected;
    for (const path of option.dataset.asks.split(" ")) {
      if (!asked.has(path)) asked.set(path, []);
      if (made) asked.get(path).push(option.dataset.why);
    }
  }
  for (const target of asked.size ? document.querySelectorAll("[data-path]") : []) {
    const { path } = target.dataset;
    const whys = asked.get(path) ?? asked.get(path.replace(/\.\d+\./, ".*."));
    if (!whys) continue;
    const typed = [...target.querySelectorAll("textarea, [type=text]")].some((box) => box.value);
    const stays = !target.matches("[data-row]") && (typed || target.querySelector(":focus, .error"));
    target.hidden = !whys.length && !stays;
    target.classList.toggle("asked", whys.length > 0);
    target.querySelectorAll(":scope > .why").forEach((old) => old.remove());
    const said = whys.filter(Boolean).map((why) => {
      return Object.assign(document.createElement("p"), { className: "why", textContent: why });
    });
    target.firstElementChild.after(...said);
  }
}

// A value with a unit of its own does not take the one beside it.
function showUnit(box) {
  box.nextElementSibling.hidden = /[^\d\s.,'+\-０-９．，]/.test(box.value);
}

function refresh() {
  showAsked();
  document.querySelectorAll(".with-unit > input").forEach(showUnit);
  document.querySelectorAll("[data-empty]").forEach((button) => (button.hidden = false));
}

document.addEventListener("input", ({ target }) => {
  if (target.matches(".with-unit > input")) showUnit(target);
  if (target.matches("select, [type=radio], .split *, .share *")) showAsked();
  const column = target.closest("[data-cell]")?.dataset.cell;
  for (const each of column ? target.closest("[data-list]").querySelectorAll(".column") : []) {
    if (each.dataset.column === column) each.open = true;
  }
});

document.addEventListener("click", ({ target }) => {
  if (!target.matches("[data-empty]")) return;
  for (const box of target.closest("[data-list]").querySelectorAll(".offered [type=text]")) {
    box.value = "";
    box.dispatchEvent(new Event("input", { bubbles: true }));
  }
});

refresh();
addEventListener("pageshow", refresh);
