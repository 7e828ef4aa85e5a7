// Loaded ahead of a command, to leave its peak memory behind when it exits.
import { readFileSync, writeFileSync } from "node:fs"

process.on("exit", () => writeFileSync(String(process.env.BENCH_STATUS_FILE), readFileSync("/proc/self/status")))
