// spawn-directly.js COUNT SLOTS: runs `true` that many times, that many at once. It is JavaScript so that Node 20 runs it.
import { spawn } from "node:child_process"
import { once } from "node:events"

let left = Number(process.argv[2])

async function work() {
  while (left-- > 0) await once(spawn("true"), "close")
}

await Promise.all(Array.from({ length: Number(process.argv[3]) }, work))
