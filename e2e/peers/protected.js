// Servers of the official TypeScript SDK that want OAuth, and an authorization server that signs in whoever asks.
// Each takes only tokens that were issued for its resource, and prints them, so that a test can look for leaks.
// Usage: node protected.js PORT SERVERS, where SERVERS is JSON: [{port, resource, metadataPath, pointer}].
// Without a metadataPath, the SDK chooses it. The pointer, if there is one, is the challenge's resource_metadata.
import { DemoInMemoryAuthProvider } from "@modelcontextprotocol/sdk/examples/server/demoInMemoryOAuthProvider.js";
import { InvalidTokenError } from "@modelcontextprotocol/sdk/server/auth/errors.js";
import { requireBearerAuth } from "@modelcontextprotocol/sdk/server/auth/middleware/bearerAuth.js";
import { createOAuthMetadata, mcpAuthMetadataRouter, mcpAuthRouter } from "@modelcontextprotocol/sdk/server/auth/router.js";
import { createMcpExpressApp } from "@modelcontextprotocol/sdk/server/express.js";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";

const [issuerPort, servers] = process.argv.slice(2);
const provider = new DemoInMemoryAuthProvider();
const unlimited = { rateLimit: false };
const issuer = {
  provider,
  issuerUrl: new URL(`http://127.0.0.1:${issuerPort}`),
  authorizationOptions: unlimited,
  clientRegistrationOptions: unlimited,
  tokenOptions: unlimited,
};
const listen = (app, port) => new Promise((listening) => app.listen(port, "127.0.0.1", listening));

for (const { port, resource, metadataPath, pointer } of JSON.parse(servers)) {
  const app = createMcpExpressApp();
  if (metadataPath) {
    app.get(metadataPath, (_, reply) => reply.json({ resource, authorization_servers: [issuer.issuerUrl.href] }));
  } else {
    app.use(mcpAuthMetadataRouter({ oauthMetadata: createOAuthMetadata(issuer), resourceServerUrl: new URL(resource) }));
  }
  const verifyAccessToken = async (token) => {
    console.log("token", token);
    const granted = await provider.verifyAccessToken(token);
    if (granted.resource?.href !== new URL(resource).href) throw new InvalidTokenError("The token is for another resource");
    return granted;
  };
  app.post("/mcp", requireBearerAuth({ verifier: { verifyAccessToken }, resourceMetadataUrl: pointer }), async (request, reply) => {
    const server = new McpServer({ name: "protected", version: "1" });
    server.registerTool("audience", {}, ({ authInfo }) => ({ content: [{ type: "text", text: authInfo.resource.href }] }));
    const transport = new StreamableHTTPServerTransport({});
    await server.connect(transport);
    await transport.handleRequest(request, reply, request.body);
  });
  app.all("/mcp", (_, reply) => reply.sendStatus(405));
  await listen(app, port);
}
await listen(createMcpExpressApp().use(mcpAuthRouter(issuer)), issuerPort);
