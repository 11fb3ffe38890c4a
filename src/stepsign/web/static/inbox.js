// Adds and removes the rows of a list, and stops a form that would be sent twice or turned away.

const MAX_BYTES = 10 * 1024 * 1024;

function addRow(list) {
  const path = list.dataset.list;
  const row = list.querySelector(":scope > template").innerHTML;
  const rows = list.querySelector(":scope > .rows");
  rows.insertAdjacentHTML("beforeend", row.replaceAll(`${path}.#`, `${path}.${list.dataset.next++}`));
  rows.lastElementChild.querySelector("input, select, textarea")?.focus();
}

function isTooLarge(form) {
  const values = [...new FormData(form).values()];
  return values.reduce((sum, value) => sum + (value.size ?? value.length), 0) > MAX_BYTES;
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

// A figure that is scrolled out of sight would be signed unread: too wide a table becomes cards.
function fitTables() {
  for (const table of document.querySelectorAll(".scroll > table")) {
    table.classList.remove("stacked");
    if (table.parentElement.scrollWidth <= table.parentElement.clientWidth + 1) continue;
    const [head, ...rows] = table.rows;
    for (const cell of rows.flatMap((row) => [...row.cells])) {
      cell.dataset.label = head.cells[cell.cellIndex].textContent;
    }
    table.classList.add("stacked");
  }
}

fitTables();
addEventListener("resize", fitTables);
addEventListener("toggle", fitTables, true);
