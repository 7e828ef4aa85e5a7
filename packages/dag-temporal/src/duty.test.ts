import { mkdtempSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { expect, onTestFinished, spyOn, test } from "bun:test"
import { HeldDuty } from "./duty.ts"

test.each([
  [4000, [10_000, 6000]],
  [60_000, [10_000]],
])(
  "a heartbeat whose answer takes %d ms lets agents run only for what is left of its lease",
  async (delayMs, expected) => {
    const folder = mkdtempSync(join(tmpdir(), "dag-duty-"))
    const now = spyOn(performance, "now").mockReturnValue(0)
    onTestFinished(() => (now.mockRestore(), rmSync(folder, { recursive: true })))
    const server = {
      link: { pause: () => new Promise(() => {}) },
      beat: async (_token, details) => (details(), now.mockReturnValue(delayMs), { cancelRequested: false }),
      complete: async () => true,
    }
    const extensions = []
    const hands = {
      folder,
      perform: (_id, _assignment, duty) => duty.begin(),
      extend: (_id, forMs) => extensions.push(forMs),
      release() {},
    }
    const assignment = { kind: "examination", order: {} }
    const dispatch = { id: "run.1", heartbeatTimeoutMs: 15_000, load: { value: { assignment, files: {} } } }
    await new HeldDuty(server as never, {} as never, hands, Buffer.from("token"), dispatch as never).run()
    expect(extensions).toEqual(expected)
  },
)
