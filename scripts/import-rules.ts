// Imports run one way: apps, then dag-engine, then the middle packages, then dag-core.
import { readFileSync } from "node:fs"
import { isBuiltin } from "node:module"
import { dirname, join } from "node:path"
import { type ESTree, parseSync, Visitor } from "rolldown/utils"

const CORE = "packages/dag-core"
const ENGINE = "packages/dag-engine"
const PURE_BUILTINS = ["node:crypto", "node:path", "node:vm"]
const TEST_CODE = /\.test\.[jt]sx?$|\/testing(\/|$)/

interface Manifest {
  name: string
  dependencies?: Record<string, string>
  devDependencies?: Record<string, string>
}

/** The folder of each workspace, by its package name. */
type Workspaces = Map<string, string>

/** Every breach of the rules in the repository at `root`, each as `file:line: reason`. */
export function findViolations(root: string): string[] {
  const read = (path: string): string => readFileSync(join(root, path), "utf8")
  const scan = (pattern: string): string[] => [...new Bun.Glob(pattern).scanSync(root)].sort()
  const manifests = ["package.json", ...scan("{apps,packages}/*/package.json")].map((path) => ({
    path,
    ...(JSON.parse(read(path)) as Manifest),
  }))
  const workspaces: Workspaces = new Map(manifests.slice(1).map(({ name, path }) => [name, dirname(path)]))

  return [
    ...scan("{apps,packages}/*/src/**/*.{ts,tsx,js,mjs}").flatMap((path) => checkSource(path, read(path), workspaces)),
    ...manifests.flatMap((manifest) => checkManifest(manifest, workspaces)),
    ...(read("bun.lock").includes("://") ? ["bun.lock: holds a URL, which ties it to one registry"] : []),
  ]
}

function checkManifest(manifest: Manifest & { path: string }, workspaces: Workspaces): string[] {
  // npm cannot install `workspace:*` from git, and fetches a "*" that names no workspace from the registry.
  return Object.entries({ ...manifest.dependencies, ...manifest.devDependencies })
    .filter(([name, range]) => workspaces.has(name) !== (range === "*"))
    .map(([name]) => `${manifest.path}: ${name}: workspaces, and only workspaces, have the version "*"`)
}

function checkSource(path: string, text: string, workspaces: Workspaces): string[] {
  const violations: string[] = []
  const report = (node: ESTree.Span, reason: string): void => {
    violations.push(`${path}:${text.slice(0, node.start).split("\n").length}: ${reason}`)
  }
  const checkImport = (source: ESTree.Node | null | undefined): void => {
    if (source?.type !== "Literal" || typeof source.value !== "string") return
    const reason = whyForbidden(path, source.value, workspaces)
    if (reason) report(source, `"${source.value}": ${reason}`)
  }

  new Visitor({
    ImportDeclaration: (node) => checkImport(node.source),
    ImportExpression: (node) => checkImport(node.source),
    ExportAllDeclaration: (node) => checkImport(node.source),
    ExportNamedDeclaration: (node) => checkImport(node.source),
    TSImportType: (node) => checkImport(node.source),
    CallExpression({ callee, arguments: [source] }) {
      if (callee.type === "Identifier" && callee.name === "require") checkImport(source)
    },
    Identifier(node) {
      if (node.name === "Bun" && !TEST_CODE.test(path)) report(node, "shipped code must not use the Bun global")
    },
  }).visit(parseSync(path, text).program)
  return violations
}

function whyForbidden(path: string, specifier: string, workspaces: Workspaces): string | undefined {
  const home = path.split("/", 2).join("/")
  if (specifier.startsWith(".") && !join(dirname(path), specifier).startsWith(`${home}/`)) {
    return "a relative import must stay in its package"
  }
  if (TEST_CODE.test(path)) return undefined
  if (TEST_CODE.test(specifier)) return "shipped code must not import test code"
  if (/^bun(:|$)/.test(specifier)) return "shipped code must not import Bun's modules"
  if (home === CORE && isBuiltin(specifier) && !PURE_BUILTINS.includes(specifier)) {
    return `${CORE} does no I/O, and may import only ${PURE_BUILTINS.join(" and ")} from Node`
  }
  const target = workspaces.get(specifier.split("/", specifier.startsWith("@") ? 2 : 1).join("/"))
  return target && !mayImport(home, target) ? `${home} must not import ${target}` : undefined
}

function mayImport(from: string, to: string): boolean {
  if (from.startsWith("apps/")) return to === ENGINE
  if (from === ENGINE) return to.startsWith("packages/") && to !== ENGINE
  return from !== CORE && to === CORE
}
