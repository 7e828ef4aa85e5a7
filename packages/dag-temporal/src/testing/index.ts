import { afterAll } from "bun:test"
import { devServer, hasTemporal } from "./dev-server.ts"

export { devServer, hasTemporal }

if (!hasTemporal) {
  const why = "there is no `temporal` on PATH. conda-forge's temporalio-cli has it"
  if (process.env.DAG_TEST_NEEDS_TEMPORAL) throw new Error(`The tests of Temporal must run, but ${why}.`)
  console.error(`Skipping the tests of Temporal: ${why}.`)
}

/** One server for the tests of a file, started when the first asks for it. */
export function sharedServer() {
  let server
  afterAll(async () => (await server)?.remove())
  return () => (server ??= devServer())
}
