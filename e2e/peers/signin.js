// The official TypeScript client, with OAuth. Usage: node signin.js URL...
// It signs in to each server and calls the tool "audience", and prints a line with the result or the error.
import { UnauthorizedError } from "@modelcontextprotocol/sdk/client/auth.js";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { InMemoryOAuthClientProvider } from "@modelcontextprotocol/sdk/examples/client/simpleOAuthClientProvider.js";

// Nothing is sent here: the code is read from the redirect.
const callback = "http://127.0.0.1/callback";

async function audienceOf(url) {
  let signInPage;
  const metadata = { redirect_uris: [callback], token_endpoint_auth_method: "none" };
  const authProvider = new InMemoryOAuthClientProvider(callback, metadata, (page) => (signInPage = page));
  const newTransport = () => new StreamableHTTPClientTransport(new URL(url), { authProvider });
  const newClient = () => new Client({ name: "ts-client", version: "2.5.0" });

  const refused = newTransport();
  try {
    await newClient().connect(refused);
  } catch (error) {
    if (!(error instanceof UnauthorizedError)) throw error;
  }
  const redirect = await fetch(signInPage, { redirect: "manual" });
  await refused.finishAuth(new URL(redirect.headers.get("Location")).searchParams.get("code"));

  const client = newClient();
  await client.connect(newTransport());
  const result = await client.callTool({ name: "audience" });
  await client.close();
  return result.content[0].text;
}

for (const url of process.argv.slice(2)) {
  console.log(await audienceOf(url).catch((error) => error.message.replaceAll("\n", " ")));
}
