import { spawn } from "node:child_process"
import { createInterface } from "node:readline"

const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"]

/**
 * Runs a command as if it had replaced this process: it gets each signal once, and this process ends as it did.
 *
 * A signal for this process alone must be passed on. A signal for the whole group, such as Ctrl-C, must not be: the
 * command has it already, and npm repeats it here as well. So signals are passed on through a `cat` in the same
 * group, which a signal of the second kind kills.
 * @param {string} command @param {string[]} args
 */
export function handOver(command, args) {
  for (const signal of SIGNALS) process.on(signal, () => relay.stdin.write(`${signal}\n`))
  const relay = spawn("cat", { stdio: ["pipe", "pipe", "ignore"] })
  const child = spawn(command, args, { stdio: "inherit" })

  relay.stdin.on("error", () => {})
  createInterface(relay.stdout).on("line", (signal) => child.kill(/** @type {NodeJS.Signals} */ (signal)))
  child.on("exit", (code, signal) => {
    if (signal) process.removeAllListeners(signal).kill(process.pid, signal)
    process.exit(code ?? 1)
  })
}
