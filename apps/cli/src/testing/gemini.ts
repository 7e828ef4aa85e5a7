import { existsSync } from "node:fs"
import { delimiter, join } from "node:path"

const BIN = join(import.meta.dirname, "../../../../.cache/acp/node_modules/.bin")

export const hasGemini = existsSync(join(BIN, "gemini"))
if (!hasGemini) {
  const why = "there is no Gemini CLI in .cache/acp, where .ci/run installs it"
  if (process.env.DAG_TEST_NEEDS_ACP_AGENT) throw new Error(`The test of a real ACP agent must run, but ${why}.`)
  console.error(`Skipping the test of a real ACP agent: ${why}.`)
}

/** Makes `gemini` the real Gemini CLI, with the scripted model at `url` and no other traffic. */
export function useGemini(project, url) {
  project.write(join(project.env.HOME, ".gemini/settings.json"), {
    privacy: { usageStatisticsEnabled: false },
    general: { enableAutoUpdate: false, enableAutoUpdateNotification: false },
    security: { auth: { selectedType: "gemini-api-key" } },
  })
  const PATH = BIN + delimiter + project.env.PATH
  Object.assign(project.env, { PATH, GOOGLE_GEMINI_BASE_URL: url, GEMINI_API_KEY: "dummy" })
}
