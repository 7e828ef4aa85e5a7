import {
  fromJsonSchema,
  isJSONRPCRequest,
  type JsonSchemaType,
  type jsonSchemaValidator,
  McpServer,
} from "@modelcontextprotocol/server"
import { serveStdio, StdioServerTransport } from "@modelcontextprotocol/server/stdio"
import { forgive, WORKFLOW_TOOL } from "@omo-dag/engine/light"
import { version } from "../../package.json" with { type: "json" }
import { answer } from "./answer.ts"

/** Some clients keep a tool's description from the model until it searches for the tool. */
const INSTRUCTIONS =
  "The workflow tool runs a dependency graph of coding agents and commands, with checks. Its runs outlive this session."

/** The tool checks its own arguments, and its refusals say how to put them right. */
const TAKES_ANYTHING: jsonSchemaValidator = {
  getValidator: () => (input) => ({ valid: true, data: input as never, errorMessage: undefined }),
}

/** Serves until stdin closes. The process then ends, once the controls that are under way have reached the disk. */
export function serve(maxWaitMs: number): void {
  const transport = new StdioServerTransport()
  serveStdio(() => server(maxWaitMs), {
    transport,
    onerror: ({ message }) => process.stderr.write(`dag: ${message}\n`),
  })
  // The SDK refuses arguments that came as JSON text before any handler sees them.
  const receive = transport.onmessage!
  transport.onmessage = (message) => {
    if (isJSONRPCRequest(message) && message.method === "tools/call" && message.params)
      message.params.arguments = forgive(message.params.arguments)
    receive(message)
  }
}

function server(maxWaitMs: number): McpServer {
  const identity = { name: "omo-dag", version }
  const capabilities = { tools: { listChanged: false } }
  // A worker starts no runs of its own.
  if (process.env.DAG_RUN_ID) return new McpServer(identity, { capabilities })

  const mcp = new McpServer(identity, { capabilities, instructions: INSTRUCTIONS })
  const { name, description, parameters } = WORKFLOW_TOOL
  const inputSchema = fromJsonSchema<Record<string, unknown>>(parameters as JsonSchemaType, TAKES_ANYTHING)
  mcp.registerTool(name, { description, inputSchema }, (args, { mcpReq }) => answer(args, mcpReq, maxWaitMs))
  return mcp
}
