import { spawn } from "node:child_process"
import { fileURLToPath } from "node:url"
import { until } from "@omo-dag/engine/testing"

export const PI_CLI = fileURLToPath(new URL("bundle/cli.js", import.meta.resolve("@earendil-works/pi-coding-agent")))

/** A prompt with this start is answered by the tool call that follows it. */
export const CALL = "Call: "

/** Starts the real Pi in RPC mode. `program` is the command line up to Pi's own arguments. */
export async function piHost({ program, args, cwd, env }) {
  const child = spawn(program[0], [...program.slice(1), "--mode", "rpc", ...args], { cwd, env })
  const records = []
  let [partial, stderr, requests, hasExited] = ["", "", 0, false]
  child.stdin.on("error", () => {})
  child.stderr.setEncoding("utf8").on("data", (text) => (stderr += text))
  child.stdout.setEncoding("utf8").on("data", (text) => {
    const lines = (partial + text).split("\n")
    partial = lines.pop()
    // Anything but the protocol on stdout fails the test.
    records.push(...lines.map((line) => JSON.parse(line)))
  })
  const exited = new Promise((resolve) => child.on("close", resolve)).finally(() => (hasExited = true))

  const host = {
    pid: child.pid,
    sessionId: "",
    sessionFile: "",
    /** All that Pi has written so far. */
    records,
    stderr: () => stderr,

    /** The first record from position `from` on that satisfies `matches`, once it has come. */
    record: (matches, from = 0) =>
      until(() => {
        const found = records.slice(from).find(matches)
        if (!found && hasExited) throw new Error(`Pi exited before ${matches}: ${stderr}`)
        return found
      }),

    /** Sends an RPC command, and gives the data of its response. */
    async request(type, fields = {}) {
      const id = `test-${++requests}`
      child.stdin.write(`${JSON.stringify({ id, type, ...fields })}\n`)
      const response = await host.record((record) => record.type === "response" && record.id === id)
      if (!response.success) throw new Error(`Pi refused ${type}: ${response.error}`)
      if (["new_session", "switch_session", "fork", "clone"].includes(type)) await identify()
      return response.data
    },

    /** Sends a prompt or a `/command`, and does not wait for the model. */
    prompt: (message) => host.request("prompt", { message, streamingBehavior: "followUp" }),

    idle: () =>
      until(async () => {
        const { isStreaming, pendingMessageCount } = await host.request("get_state")
        return !isStreaming && !pendingMessageCount
      }),

    /** Has the model call a tool. Gives its result, with `text` and `isError`, once the turn is over. */
    async call(tool, args) {
      const from = records.length
      await host.prompt(CALL + JSON.stringify({ tool, args }))
      const isEnd = ({ type, toolName }) => type === "tool_execution_end" && toolName === tool
      const end = await host.record(isEnd, from)
      await host.record(({ type }) => type === "agent_settled", records.indexOf(end))
      return { ...end.result, isError: end.isError, text: end.result.content.map(({ text }) => text).join("") }
    },

    /** The messages of this type that extensions have added in this process. */
    messages: (customType) =>
      records.flatMap(({ type, message }) =>
        type === "message_end" && message.customType === customType ? message : [],
      ),

    /** The calls of one method of `ctx.ui`, such as `notify` or `setWidget`. */
    ui: (method) => records.filter((record) => record.type === "extension_ui_request" && record.method === method),

    /** Shuts Pi down in good order, and gives its exit code. */
    quit() {
      child.stdin.end()
      return exited
    },

    kill() {
      child.kill("SIGKILL")
      return exited
    },
  }

  async function identify() {
    const { sessionId, sessionFile } = await host.request("get_state")
    Object.assign(host, { sessionId, sessionFile })
  }

  await identify()
  return host
}
