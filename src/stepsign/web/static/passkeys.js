// A form with a [data-ceremony] asks the person's device before it is sent.
(() => {
  const bytes = (text) => Uint8Array.from(atob(text.replaceAll("-", "+").replaceAll("_", "/")), (c) => c.charCodeAt(0));
  const text = (buffer) => btoa(String.fromCharCode(...new Uint8Array(buffer))).replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");

  async function ask({ ceremony, options }) {
    const publicKey = JSON.parse(options);
    publicKey.challenge = bytes(publicKey.challenge);
    const named = [publicKey.user, publicKey.allowCredentials, publicKey.excludeCredentials];
    for (const each of named.flat().filter(Boolean)) each.id = bytes(each.id);
    const { id, type, response } = await navigator.credentials[ceremony]({ publicKey });
    const parts = ["clientDataJSON", "attestationObject", "authenticatorData", "signature"];
    const given = parts.filter((name) => response[name]).map((name) => [name, text(response[name])]);
    return JSON.stringify({ id, rawId: id, type, response: Object.fromEntries(given) });
  }

  let answered = false;
  addEventListener("submit", async (event) => {
    const { target: form, submitter } = event;
    const field = form.querySelector("[data-ceremony]");
    if (!field || answered || !submitter?.matches("[data-passkey]")) return;
    event.preventDefault();
    event.stopImmediatePropagation();
    const failure = form.querySelector("[data-passkey-failed]");
    failure.hidden = true;
    try {
      field.value = await ask(field.dataset);
      answered = true;
      form.requestSubmit(submitter);
    } catch {
      failure.hidden = false;
      failure.scrollIntoView({ block: "center" }); // on a phone, the buttons stay on top of it
    } finally {
      answered = false;
      field.value = "";
    }
  }, true);

  // A passkey works at one address only, and that must have a host name.
  const usable = window.PublicKeyCredential && !/^[\d.]+$|:/.test(location.hostname);
  for (const notice of document.querySelectorAll("[data-origin]")) {
    const elsewhere = notice.dataset.origin !== location.origin;
    notice.hidden = Boolean(usable) && !elsewhere;
    notice.querySelector("[data-elsewhere]").hidden = !elsewhere;
    notice.querySelector("[data-unusable]").hidden = elsewhere;
  }
})();
