// Keeps each element with data-live="STREAM_URL" like the HTML that its stream sends.
// Nodes are changed in place, so scroll, focus and open <details> stay. Give a node an id if it
// can move, and a data-stamp to have it flash when it is new or its stamp changes.
// [data-live-on] and [data-live-off] are shown while connected and disconnected.

const RETRY_MS = 1000;

function flash(node) {
  if (!node.hasAttribute?.("data-stamp")) return;
  node.classList.remove("flash");
  void node.offsetWidth; // restarts the animation
  node.classList.add("flash");
  node.addEventListener("animationend", () => node.classList.remove("flash"), { once: true });
}

function update(node, wanted) {
  if (node.isEqualNode(wanted)) return;
  const hasNews = node.dataset.stamp !== wanted.dataset.stamp;
  if (node.localName === "details") wanted.open = node.open;
  if (node.classList.contains("flash")) wanted.classList.add("flash");
  for (const name of node.getAttributeNames()) {
    if (!wanted.hasAttribute(name)) node.removeAttribute(name);
  }
  for (const { name, value } of wanted.attributes) {
    if (node.getAttribute(name) !== value) node.setAttribute(name, value);
  }
  updateChildren(node, wanted);
  if (hasNews) flash(node);
}

function updateChildren(parent, wanted) {
  const key = (node) => `${node.nodeName}#${node.id}`;
  const unused = Map.groupBy([...parent.children], key);
  const pairs = [...wanted.childNodes].map((child) => [unused.get(key(child))?.shift(), child]);
  // Text is made anew: were it kept, elements would have to move around it and lose their scroll.
  const kept = new Set(pairs.map(([node]) => node));
  for (const node of [...parent.childNodes]) if (!kept.has(node)) node.remove();
  let place = parent.firstChild;
  for (const [node, child] of pairs) {
    if (node === place) place = place.nextSibling;
    else parent.insertBefore(node ?? child, place);
    if (node) update(node, child);
    else flash(child);
  }
}

function showConnected(connected) {
  for (const node of document.querySelectorAll("[data-live-on]")) node.hidden = !connected;
  for (const node of document.querySelectorAll("[data-live-off]")) node.hidden = connected;
}

async function leaveIfShutOut() {
  const reply = await fetch(location.href, { method: "HEAD" }).catch(() => null);
  if (reply?.redirected || reply?.status === 404) location.reload();
}

function follow(region) {
  let source, retry;

  function connect() {
    clearTimeout(retry);
    source?.close();
    // A browser has six connections to a server, so tabs in the background give theirs up.
    if (document.hidden) return;
    source = new EventSource(region.dataset.live);
    source.onmessage = ({ data }) => {
      const sent = document.createElement("template");
      sent.innerHTML = data;
      const focused = document.activeElement;
      updateChildren(region, sent.content);
      if (focused !== document.activeElement) focused?.focus({ preventScroll: true });
      showConnected(true);
    };
    source.onerror = () => {
      if (source.readyState === EventSource.CLOSED) leaveIfShutOut();
      source.close();
      showConnected(false);
      retry = setTimeout(connect, RETRY_MS);
    };
  }

  document.addEventListener("visibilitychange", connect);
  connect();
}

document.querySelectorAll("[data-live]").forEach(follow);
