import { $ } from "bun"
import { cpSync, existsSync } from "node:fs"
import { join } from "node:path"

const ROOT = join(import.meta.dirname, "../../../..")

/** For npm and Bun, which keep this machine's registry settings and caches, but none of an outer `npm test`'s. */
export const installerEnv = {
  ...Object.fromEntries(
    Object.entries(process.env).filter(([name]) => !/^(NODE$|npm_(?!config_(registry|cache|userconfig)$))/.test(name)),
  ),
  npm_config_prefer_offline: "true",
  npm_config_audit: "false",
}

/** Makes a git repository at `folder` with this checkout's files as they stand. */
export async function commitSources(folder) {
  const files = await $`git ls-files -z --cached --others --exclude-standard`.cwd(ROOT).text()
  for (const file of files.split("\0").filter((name) => name && existsSync(join(ROOT, name))))
    cpSync(join(ROOT, file), join(folder, file))
  await $`git init -q && git add . && git -c user.name=test -c user.email=test@localhost commit -qm omo-dag`
    .cwd(folder)
    .env({ PATH: process.env.PATH })
}
