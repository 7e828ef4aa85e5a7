import { existsSync, readFileSync } from "node:fs"
import { join } from "node:path"

export interface Toolchain {
  test?: string
  /** What a fresh checkout needs before `test` can run. */
  setup?: string
}

interface Manifest {
  scripts?: { test?: string }
  dependencies?: object
  devDependencies?: object
  workspaces?: unknown
}

/** Each lock file, with its package manager and the install that leaves it unchanged. */
const LOCK_FILES = [
  ["bun.lock", "bun", "bun install --frozen-lockfile"],
  ["bun.lockb", "bun", "bun install --frozen-lockfile"],
  ["pnpm-lock.yaml", "pnpm", "pnpm install --frozen-lockfile"],
  ["yarn.lock", "yarn", "yarn install --frozen-lockfile"],
  ["package-lock.json", "npm", "npm ci"],
] as const

/** A file, what it must hold, and the test command that this implies. The first match counts. */
const SIGNS: [file: string, content: RegExp, test: string][] = [
  ["Makefile", /^test\s*:(?!=)/m, "make test"],
  ["Cargo.toml", /^/, "cargo test"],
  ["go.mod", /^/, "go test ./..."],
  ["uv.lock", /^name = "pytest"/m, "uv run pytest"],
  ["pytest.ini", /^/, "python3 -B -m pytest"],
  ["pyproject.toml", /pytest/, "python3 -B -m pytest"],
  ["gradlew", /^/, "./gradlew test"],
  ["pom.xml", /^/, "mvn test"],
]

/** How the project in a folder runs its tests, as far as its files tell. */
export function toolchainOf(folder: string): Toolchain {
  const has = (file: string): boolean => existsSync(join(folder, file))
  const read = (file: string): string => readFileSync(join(folder, file), "utf8")
  const { scripts, dependencies, devDependencies, workspaces } = manifestOf(() => read("package.json"))
  // `npm init` writes a test script that only fails.
  if (typeof scripts?.test === "string" && !scripts.test.includes("no test specified")) {
    const [, manager = "npm", install = "npm install --no-package-lock"] = LOCK_FILES.find(([file]) => has(file)) ?? []
    const needsInstall = workspaces || Object.keys({ ...dependencies, ...devDependencies }).length > 0
    return { test: `${manager} run test`, setup: needsInstall ? install : undefined }
  }
  return { test: SIGNS.find(([file, content]) => has(file) && content.test(read(file)))?.[2] }
}

function manifestOf(read: () => string): Manifest {
  try {
    return (JSON.parse(read()) as Manifest | null) ?? {}
  } catch {
    return {}
  }
}
