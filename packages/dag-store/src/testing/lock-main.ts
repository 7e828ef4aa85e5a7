// A process that uses a lock: `lock-main hold|probe|contend PATH`. It says "ready", and works until stdin closes.
import { closeSync, fstatSync, openSync, unlinkSync } from "node:fs"
import { setImmediate as turn } from "node:timers/promises"
import { awaitLock, holderOf } from "../lock.ts"

const [role, path] = process.argv.slice(2) as [string, string]
process.stdin.on("end", () => process.exit()).resume()
// A command has looked at its pipes by now, which changes how Node finds the native module.
fstatSync(0)

if (role === "hold") await awaitLock(path)
console.log("ready")
while (role === "probe") {
  for (let probes = 0; probes < 20; probes++) holderOf(path)
  await turn()
}
if (role === "contend") {
  for (let round = 0; round < 300; round++) {
    const lock = await awaitLock(path)
    // This throws if another process is in here too.
    closeSync(openSync(`${path}.inside`, "wx"))
    await turn()
    unlinkSync(`${path}.inside`)
    lock.release()
    await turn()
  }
  process.exit()
}
