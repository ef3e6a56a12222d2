// Uses every tool through the official TypeScript SDK.
// Usage: sdk.cjs http URL SECRET, or sdk.cjs stdio COMMAND ARGUMENT...
const assert = require("node:assert/strict");
const { Client } = require("@modelcontextprotocol/sdk/client/index.js");
const { StdioClientTransport } = require("@modelcontextprotocol/sdk/client/stdio.js");
const { StreamableHTTPClientTransport } = require("@modelcontextprotocol/sdk/client/streamableHttp.js");

const calls = {
  list_connections: [{}, /"mode":"read_only"/],
  list_databases: [{}, /"shop"/],
  list_tables: [{ columns: true }, /customers\(id\)/],
  search_schema: [{ text: "suplier" }, /suppliers/],
  describe_table: [{ table: "payments" }, /"mask":"last4"/],
  query: [{ sql: "SELECT id, email FROM customers WHERE id = 1" }, /\[\[1,"anon_[0-9a-f]{12}"\]\]/],
  explain: [{ sql: "SELECT * FROM orders" }, /on orders/],
  sessions: [{}, /"sessions":\[/],
  infer_relationships: [{ table: "payments" }, /"guess":true/],
  copy_data: [{ sql: "SELECT 99 AS id", table: "suppliers" }, /^sqlward: write_denied: /],
  propose_change: [{ sql: "DELETE FROM suppliers WHERE id = 1" }, /^sqlward: write_denied: /],
  check_proposal: [{ id: "none" }, /no such proposal/],
};

async function main(kind, target, ...rest) {
  const transport =
    kind === "http"
      ? new StreamableHTTPClientTransport(new URL(target), { requestInit: { headers: { Authorization: `Bearer ${rest[0]}` } } })
      : new StdioClientTransport({ command: target, args: rest });
  const client = new Client({ name: "sdk", version: "1" });
  client.onerror = (error) => assert.fail(error);
  await client.connect(transport);
  assert.match(client.getInstructions(), /list_tables/);

  const { tools } = await client.listTools();
  assert.deepEqual(tools.map((tool) => tool.name).sort(), Object.keys(calls).sort());
  for (const [name, [given, want]] of Object.entries(calls)) {
    const { content, isError = false } = await client.callTool({ name, arguments: given });
    assert.match(content[0].text, want);
    assert.equal(isError, ["copy_data", "propose_change", "check_proposal"].includes(name));
  }

  // Closing aborts the event stream, which the SDK reports as an error.
  client.onerror = undefined;
  await transport.terminateSession?.();
  await client.close();
  console.log("every tool answered");
}

main(...process.argv.slice(2));
