// Takes files that are dropped on a zone, and leaves behind those that are no longer kept.

for (const type of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(type, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault(); // else a file that misses its zone would replace the page
    const zone = event.target.closest(".drop");
    zone?.classList.toggle("over", type === "dragover");
    if (!zone || type !== "drop") return;
    const [input, both] = [zone.querySelector('[type="file"]'), new DataTransfer()];
    for (const file of [...input.files, ...event.dataTransfer.files]) both.items.add(file);
    input.files = both.files;
    input.dispatchEvent(new Event("input", { bubbles: true }));
  });
}

// A file that is not ticked must not count towards the limit.
document.addEventListener("submit", ({ target: form }) => {
  const ticked = new Set([...form.querySelectorAll(":checked")].map(({ value }) => `_file:${value}`));
  for (const file of form.querySelectorAll('[name^="_file:"]')) file.disabled = !ticked.has(file.name);
}, true);
