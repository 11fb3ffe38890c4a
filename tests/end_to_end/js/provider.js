// A real OpenID provider on loopback. Its own pages would load a font from the internet.
// Arguments: the server's URL, and a JSON file of people by subject, which is read at each login.
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import Provider from "oidc-provider";

const [site, file] = process.argv.slice(2);
const server = createServer().listen(0, "127.0.0.1");
await new Promise((listening) => server.once("listening", listening));
const issuer = `http://127.0.0.1:${server.address().port}`;
const client = { client_secret: "secret", redirect_uris: [`${site}/login/callback`] };
const provider = new Provider(issuer, {
  clients: [{ client_id: "stepsign", ...client }],
  pkce: { required: () => true },
  features: { devInteractions: { enabled: false } },
  conformIdTokenClaims: false,
  claims: { profile: ["name", "preferred_username", "locale"], email: ["email"], groups: ["groups"] },
  renderError: (context, error) => (context.body = error),
  findAccount: (context, sub) => ({
    accountId: sub,
    claims(use) {
      const { only_in, ...person } = JSON.parse(readFileSync(file))[sub];
      return use === only_in ? { sub, ...person } : { sub };
    },
  }),
});
const answer = provider.callback();

server.on("request", async (request, response) => {
  const url = new URL(request.url, issuer);
  if (!url.pathname.startsWith("/interaction/")) return answer(request, response);
  const accountId = url.searchParams.get("who");
  if (accountId === null) {
    response.setHeader("Content-Type", "text/html");
    return response.end('<form><input name="who"><button>Sign in</button></form>');
  }
  if (!accountId) return provider.interactionFinished(request, response, { error: "access_denied" });
  const grant = new provider.Grant({ accountId, clientId: "stepsign" });
  grant.addOIDCScope((await provider.interactionDetails(request, response)).params.scope);
  const consent = { grantId: await grant.save() };
  await provider.interactionFinished(request, response, { login: { accountId }, consent });
});
console.log(issuer);
