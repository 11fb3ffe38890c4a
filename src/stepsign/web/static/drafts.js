// Keeps what is typed into a form in this browser until the server has taken it.

(() => {
  const { reader, method, restored, files, discard } = document.currentScript.dataset;
  const PREFIX = "stepsign draft ";
  const KEPT_MS = 7 * 24 * 3600 * 1000;
  const forms = [...document.querySelectorAll('main form[method="post"]:not([data-no-draft])')];
  const waiting = new Set();
  let restoring = false;
  let timer;

  const all = (form, selector) => [...form.querySelectorAll(selector)];
  const valueOf = (form, name) => form.querySelector(`[name="${name}"]`)?.value ?? "";
  const rowsOf = (list) => all(list, ":scope > .rows > *");
  const isTick = (control) => ["checkbox", "radio"].includes(control.type);

  function keyOf(form) {
    const query = new URLSearchParams(location.search);
    query.delete("lang");
    const purpose = [form.getAttribute("action"), valueOf(form, "_action")];
    return PREFIX + JSON.stringify([reader, location.pathname, `${query}`, ...purpose]);
  }

  // A signer ticks a warning anew each time. A ticked file may be gone from the page.
  function controlsOf(form) {
    const isAnswer = form.enctype === "multipart/form-data";
    return all(form, "input[name], select[name], textarea[name]").filter(
      (each) => !["hidden", "file", "password", "submit"].includes(each.type) && (isAnswer || !isTick(each)),
    );
  }

  // A row's number changes from page to page. An offered row is known by its hidden fields, such
  // as its vendor and line, and an added one by its place.
  function namer(form) {
    const rows = new Map();
    for (const { name, value } of all(form, 'input[type="hidden"]')) {
      const [, row] = name.match(/^(.*\.\d+)\.[^._][^.]*$/) ?? [];
      if (row) rows.set(row, `${rows.get(row) ?? ""}[${value}]`);
    }
    for (const list of all(form, "[data-list]")) {
      const depth = list.dataset.list.split(".").length + 1;
      rowsOf(list).forEach((row, place) => {
        rows.set(row.querySelector("[name]")?.name.split(".", depth).join("."), `+${place}`);
      });
    }
    return (path) =>
      path.split(".").map((name, n, names) => rows.get(names.slice(0, n + 1).join(".")) ?? name).join(".");
  }

  const idOf = (control, named) => named(control.name) + (isTick(control) ? `=${control.value}` : "");
  const stateOf = (control) => (isTick(control) ? control.checked : control.value);

  function startOf(control) {
    if (isTick(control)) return control.defaultChecked;
    return control.options ? (control.querySelector("[selected]")?.value ?? "") : control.defaultValue;
  }

  // What was left alone is not kept: the server may know better by then, as when a vendor has quoted.
  function typedIn(form, named) {
    // A refused form starts from what was typed, which only its draft can tell from the rest.
    const before = method === "POST" ? JSON.parse(localStorage.getItem(keyOf(form)))?.values : {};
    const isTyped = (each) =>
      stateOf(each) !== startOf(each) || each.closest(".rows") || !before || idOf(each, named) in before;
    return Object.fromEntries(controlsOf(form).filter(isTyped).map((each) => [idOf(each, named), stateOf(each)]));
  }

  function save(form) {
    const named = namer(form);
    const chosen = all(form, 'input[type="file"]').flatMap((input) => [...input.files]);
    const carried = all(form, '[name^="_file:"]').map(({ name }) => name.slice("_file:".length));
    const draft = {
      at: Date.now(),
      round: valueOf(form, "round"),
      base: valueOf(form, "_base"),
      rows: Object.fromEntries(all(form, "[data-list]").map((l) => [named(l.dataset.list), rowsOf(l).length])),
      values: typedIn(form, named),
      files: [...chosen.map(({ name }) => name), ...carried],
    };
    localStorage.setItem(keyOf(form), JSON.stringify(draft));
  }

  function flush() {
    const due = [...waiting];
    waiting.clear();
    attempt(() => due.forEach(save));
  }

  function restoreRows(form, counts) {
    const done = new Set();
    let changed = false;
    for (let lists; (lists = all(form, "[data-list]").filter((list) => !done.has(list))).length; ) {
      const named = namer(form);
      for (const list of lists) {
        const have = rowsOf(list);
        const wanted = counts[named(list.dataset.list)] ?? have.length;
        have.slice(wanted).forEach((row) => row.remove());
        for (let n = have.length; n < wanted; n++) list.querySelector(":scope > [data-add]")?.click();
        changed ||= wanted !== have.length;
        done.add(list);
      }
    }
    document.activeElement.blur();
    return changed;
  }

  function restore(form) {
    const draft = JSON.parse(localStorage.getItem(keyOf(form)));
    if (!draft || draft.base !== valueOf(form, "_base")) return;
    if (draft.round !== undefined && draft.round !== valueOf(form, "round")) return;
    let changed = restoreRows(form, draft.rows);
    const named = namer(form);
    for (const control of controlsOf(form)) {
      const typed = draft.values[idOf(control, named)];
      if (typed === undefined || typed === stateOf(control)) continue;
      if (control.options && ![...control.options].some(({ value }) => value === typed)) continue;
      control[isTick(control) ? "checked" : "value"] = typed;
      for (let box = control; (box = box.parentElement.closest("details")); ) box.open = true;
      changed = true;
    }
    const lost = draft.files.filter((name) => !form.textContent.includes(name));
    if (changed || lost.length) announce(form, lost);
  }

  function announce(form, lost) {
    const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
    const words = lost.length ? `${restored} ${files} ${lost.join(", ")}` : restored;
    const notice = make("p", { className: "notice restored", role: "status", textContent: `${words} ` });
    notice.append(make("button", { type: "button", textContent: discard }));
    notice.lastChild.addEventListener("click", () => {
      waiting.clear();
      localStorage.removeItem(keyOf(form));
      location.replace(location.pathname + location.search);
    });
    form.prepend(notice);
  }

  function forget(isOver) {
    for (const key of Object.keys(localStorage)) {
      if (key.startsWith(PREFIX) && isOver(key)) localStorage.removeItem(key);
    }
  }

  // Storage may be full or switched off. The forms work without it.
  function attempt(work) {
    try {
      work();
    } catch (error) {
      if (!(error instanceof DOMException)) throw error;
    }
  }

  function arrive() {
    const sent = sessionStorage.getItem(PREFIX);
    sessionStorage.removeItem(PREFIX);
    if (!reader) return;
    // The server redirects once it has taken a form, and else draws it again.
    const taken = method === "GET" && performance.getEntriesByType("navigation")[0].redirectCount;
    forget((key) => (taken && key === sent) || JSON.parse(localStorage[key]).at < Date.now() - KEPT_MS);
    restoring = true;
    for (const form of forms) {
      const isRedrawn = method === "POST" && (!sent || keyOf(form) === sent);
      if (!isRedrawn) restore(form);
    }
    restoring = false;
  }

  function noteChange({ target }) {
    const form = forms.find((each) => each.contains(target));
    if (!form || !reader || restoring || target.closest(".restored")) return;
    waiting.add(form);
    clearTimeout(timer);
    timer = setTimeout(flush, 300);
  }

  function noteSending({ target: form, defaultPrevented }) {
    if (defaultPrevented || !reader) return;
    flush();
    sessionStorage.setItem(PREFIX, keyOf(form));
    if (form.getAttribute("action")?.endsWith("/logout")) {
      forget((key) => key.startsWith(PREFIX + JSON.stringify([reader]).slice(0, -1)));
    }
    // After going back to an earlier step, this one opens in another round.
    for (const key of valueOf(form, "_action") === "back" ? forms.map(keyOf) : []) {
      const draft = JSON.parse(localStorage.getItem(key));
      if (draft) localStorage.setItem(key, JSON.stringify({ ...draft, round: undefined }));
    }
  }

  document.addEventListener("input", noteChange);
  document.addEventListener("click", (event) => event.target.matches('[type="button"]') && noteChange(event), true);
  addEventListener("submit", (event) => attempt(() => noteSending(event)));
  addEventListener("pagehide", flush);
  document.addEventListener("visibilitychange", flush);
  addEventListener("DOMContentLoaded", () => attempt(arrive)); // after the page's own scripts
})();
