import { plugin } from "bun"
import { setDefaultTimeout } from "bun:test"

// Tests start real processes, often on a loaded machine. This limit only ends a test that hangs.
const TIMEOUT_MS = 120_000

// bunfig.toml has no such setting, and Bun resets the default for each file, so it is set as each one is resolved.
plugin({
  name: "test-timeout",
  setup(build) {
    build.onResolve({ filter: /\.test\.[jt]sx?$/ }, () => void setDefaultTimeout(TIMEOUT_MS))
  },
})
