// The official SDK as the client: calls every tool and prompt, follows the longest spike as a model would, and prints
// all results as JSON.
//   node investigate.js handshake|stateless URL TOKEN
//   node investigate.js handshake|stateless COMMAND...
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

const [era, server, ...rest] = process.argv.slice(2);
const transport = server.startsWith("http:")
  ? new StreamableHTTPClientTransport(new URL(server), { requestInit: { headers: { Authorization: `Bearer ${rest[0]}` } } })
  : new StdioClientTransport({ command: server, args: rest });
const mode = era === "stateless" ? { pin: "2026-07-28" } : "legacy";
const client = new Client({ name: "corescope-tests", version: "1" }, { versionNegotiation: { mode } });
await client.connect(transport);

// The SDK holds each result against its tool's output schema.
async function call(name, parameters) {
  const result = await client.callTool({ name, arguments: parameters });
  if (result.isError) throw new Error(`${name}: ${result.content[0].text}`);
  return { ...result.structuredContent, content: result.content };
}

const { tools } = await client.listTools();
const [spike] = (await call("spikes", {})).spikes.sort((a, b) => b.end - b.start - (a.end - a.start));
const results = {};
for (const { name } of tools) {
  const own = { capabilities: {}, run_queue: { cpu: 0 }, replay: { cpu: spike.cpu, at: (spike.start + spike.end) / 2 } };
  results[name] = await call(name, own[name] ?? { cpu: spike.cpu, from: spike.start, to: spike.end });
}
const prompts = {};
for (const { name } of (await client.listPrompts()).prompts) {
  prompts[name] = (await client.getPrompt({ name, arguments: { cpu: "1" } })).messages[0].content.text;
}
console.log(JSON.stringify({ revision: client.getNegotiatedProtocolVersion(), tools, results, prompts }));
await client.close();
