// Prints all that a server lists to the TypeScript SDK. The argument is the server's config entry, as JSON.
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { SSEClientTransport } from "@modelcontextprotocol/sdk/client/sse.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

const entry = JSON.parse(process.argv[2]);
const Remote = entry.type === "sse" ? SSEClientTransport : StreamableHTTPClientTransport;
const client = new Client({ name: "list", version: "1" });
await client.connect(entry.url ? new Remote(new URL(entry.url)) : new StdioClientTransport(entry));

const offers = client.getServerCapabilities();
const lists = {
  ...(await client.listTools()),
  ...(offers.prompts && (await client.listPrompts())),
  ...(offers.resources && (await client.listResources())),
  ...(offers.resources && (await client.listResourceTemplates())),
};
console.log(JSON.stringify(lists));
await client.close();
