import { $ } from "bun"
import { mkdtempSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"

/** A scratch server that listens only on a socket in its own private folder. */
export async function startPostgres(): Promise<AsyncDisposable & { url: string }> {
  if (!Bun.which("initdb") || !Bun.which("pg_ctl")) throw new Error("Put Postgres's initdb and pg_ctl on PATH.")
  const folder = mkdtempSync(join(tmpdir(), "omo-dag-bench-"))
  const data = join(folder, "data")
  // Postgres refuses to run as root.
  const isRoot = process.getuid!() === 0
  const run = (...words: string[]): Promise<unknown> =>
    $`${isRoot ? ["runuser", "-u", "nobody", "--"] : []} ${words}`.cwd(folder).quiet()
  try {
    if (isRoot) await $`chown nobody ${folder}`
    await run("initdb", "-D", data, "-U", "postgres", "--auth=trust")
    const settings = `-c listen_addresses='' -k '${folder}' -c fsync=on -c synchronous_commit=on`
    await run("pg_ctl", "start", "-D", data, "-l", join(folder, "log"), "-o", settings)
  } catch (error) {
    rmSync(folder, { recursive: true })
    throw error
  }
  return {
    url: `postgresql://postgres@localhost/bench?host=${encodeURIComponent(folder)}`,
    async [Symbol.asyncDispose]() {
      await run("pg_ctl", "stop", "-D", data)
      rmSync(folder, { recursive: true })
    },
  }
}
