import { lstatSync, readlinkSync } from "node:fs"
import { dirname, isAbsolute, join, resolve, sep } from "node:path"
import type { ToolCallUpdate } from "@agentclientprotocol/sdk"
import { messageOf } from "@omo-dag/core"

export interface Policy {
  /** The node's directory. */
  cwd: string
  home: string
  hasSandbox?: boolean
  isReadOnly?: boolean
}

const MAX_LINKS = 40
/** The names under which agents' tools take a path. */
const PATH_FIELD = /(^|_)(path|paths|filepath|cwd|workdir|dir|directory|source|destination)$|[a-z](Path|Dir)$/
const STREAM = /^\/dev\/(null|zero|u?random|std(in|out|err))$/
const HOME = /^(~|\$HOME|\$\{HOME\})(?=\/|$)/

/** Why a tool call is not granted, if it is not. */
export function objectionTo(call: ToolCallUpdate, policy: Policy): string | undefined {
  try {
    const paths = pathsOf(call)
    switch (call.kind) {
      case "think":
        return undefined
      case "execute":
        if (policy.hasSandbox) return "it would run outside the agent's sandbox"
        return strayOf([...paths, ...pathsInCommand(call)], policy)
      case "edit":
      case "delete":
      case "move":
      case "read":
      case "search":
        if (policy.isReadOnly && call.kind !== "read" && call.kind !== "search") return "a reviewer changes nothing"
        return paths.length === 0 ? "it names no path" : strayOf(paths, policy)
      default:
        return strayOf(paths, policy) ?? "it is neither a command nor work on the node's files"
    }
  } catch (error) {
    return `its paths cannot be followed (${messageOf(error)})`
  }
}

function strayOf(paths: string[], { cwd, home }: Policy): string | undefined {
  const root = join(follow(cwd), sep)
  const stray = paths.find((given) => {
    const expanded = given.replace(HOME, () => home)
    const path = isAbsolute(expanded) ? expanded : cwd + sep + expanded
    // A tool may fold `link/..` away before the system sees it, or not.
    return [path, resolve(path)].some((form) => !join(follow(form), sep).startsWith(root))
  })
  return stray && `${stray} is outside the node's directory`
}

/** Where an absolute path leads. Unlike `realpath`, it takes files that are yet to be made, and links to them. */
function follow(path: string): string {
  const ahead = path.split(sep).reverse()
  let [here, links] = [sep as string, 0]
  while (ahead.length > 0) {
    const next = join(here, ahead.pop()!)
    if (!isLink(next)) {
      here = next
      continue
    }
    if (++links > MAX_LINKS) throw new Error("too many symbolic links")
    const target = readlinkSync(next)
    here = isAbsolute(target) ? sep : dirname(next)
    ahead.push(...target.split(sep).reverse())
  }
  return here
}

function isLink(path: string): boolean {
  return entryAt(path)?.isSymbolicLink() ?? false
}

/** A command's word need not be a path at all, so a name that cannot exist is no fault. */
function entryAt(path: string): ReturnType<typeof lstatSync> {
  try {
    return lstatSync(path, { throwIfNoEntry: false })
  } catch (error) {
    if (["ENOTDIR", "ENAMETOOLONG"].includes((error as NodeJS.ErrnoException).code!)) return undefined
    throw error
  }
}

function pathsOf({ locations, content, rawInput }: ToolCallUpdate): string[] {
  const fields = Object.entries(rawInput ?? {}).flatMap(([name, value]) => (PATH_FIELD.test(name) ? value : []))
  return [
    ...(locations ?? []).map(({ path }) => path),
    ...(content ?? []).flatMap((part) => (part.type === "diff" ? part.path : [])),
    ...fields.filter((value) => typeof value === "string"),
  ].filter(Boolean)
}

/** Every word after the program that could be a path. `/api/users` is none, unless the system has a `/api`. */
function pathsInCommand({ rawInput, title }: ToolCallUpdate): string[] {
  const { command = title ?? "" } = (rawInput ?? {}) as { command?: string | string[] }
  const words = [command]
    .flat()
    .join(" ")
    .replace(/^\s*[\w./-]+(?=\s|$)|\b\w+:\/\/\S*/g, "")
    .replaceAll(/["'\\]/g, "")
    .split(/[\s;&|<>()`=,:]+/)
  return [...new Set(words)].filter(
    (word) => word && !STREAM.test(word) && (!isAbsolute(word) || entryAt(word.split(sep, 2).join(sep))),
  )
}
