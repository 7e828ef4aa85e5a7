import { posix } from "node:path"
import picomatch from "picomatch"
import type { Bounds, Trespass } from "@omo-dag/core"
import type { Repository } from "./repository.ts"
import { changedFiles, overlay } from "./trees.ts"

type Matcher = (path: string) => boolean

/** A glob that takes in every file, and so names none. */
const BLANKET = /^(\.|\*\*(\/\*\*?)*)$/

/** The files that differ between two trees though they may not. Those of `earlier` are held against its tree. */
export async function findTrespass(
  { git, prefix }: Repository,
  bounds: Bounds,
  [from, to]: [string, string],
  earlier?: Trespass,
): Promise<Trespass | undefined> {
  if (!bounds.writes && !bounds.protect) return undefined
  const tree = earlier ? await overlay(git, from, earlier.tree, earlier.files) : from
  const isForbidden = forbiddenBy(bounds)
  const files = (await changedFiles(git, tree, to)).filter((file) =>
    isForbidden(posix.relative(`/${prefix}`, `/${file}`)),
  )
  return files.length > 0 ? { tree, files } : undefined
}

export function forbiddenBy({ writes, protect = [] }: Bounds): Matcher {
  const isWritable = writes ? matcher(writes) : () => true
  const isNamed = matcher(writes?.filter((glob) => !BLANKET.test(tidy(glob))) ?? [])
  const isProtected = matcher(protect)
  return (path) => !isWritable(path) || (isProtected(path) && !isNamed(path))
}

/** A glob that begins with `!` takes files out of the others. */
function matcher(globs: string[]): Matcher {
  const included = globs.filter((glob) => !glob.startsWith("!")).map(matcherOfOne)
  const excluded = globs.filter((glob) => glob.startsWith("!")).map((glob) => matcherOfOne(glob.slice(1)))
  return (path) => included.some((matches) => matches(path)) && !excluded.some((matches) => matches(path))
}

function matcherOfOne(written: string): Matcher {
  const glob = tidy(written).replace(/^\.$/, "**")
  // Web frameworks name folders `(auth)` and `[...slug]`, so brackets are also tried as they stand.
  const forms = [glob, glob.replaceAll(/(?<!\\)[()[\]|"]/g, "\\$&")]
  const mayNameFolder = !/[*?][^/]*$/.test(written)
  const inFolder = mayNameFolder ? forms.map((form) => `${form}/**/*`) : []
  // The flag lets a wildcard cross a newline in a name.
  const matches = picomatch([...forms, ...inFolder], { dot: true, posix: true, flags: "s" })
  return (path) => path.startsWith(`${glob}/`) || matches(path)
}

/** `./src/` and `/src` both mean `src`. */
function tidy(glob: string): string {
  return posix.join(".", glob).replace(/\/$/, "")
}
