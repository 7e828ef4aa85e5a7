import type { Identity } from "@omo-dag/core"

/** Contents by file name. */
export type Files = Record<string, string | undefined>

/** The contents of a file that a merge left in conflict. */
export const MARKERS = "<<<"

/** The one file that `protect` and `writes` forbid in the simulated plans. */
export const FORBIDDEN = "locked"

/** A tree's id spells out what it holds. */
export function treeOf(files: Files): string {
  return JSON.stringify(files, Object.keys(files).toSorted())
}

export function filesOf(tree: string): Files {
  return JSON.parse(tree) as Files
}

export function markedIn(tree: string): string[] {
  return Object.entries(filesOf(tree)).flatMap(([name, text]) => (text === MARKERS ? name : []))
}

/** A checkout: the shared directory, or a worktree. */
export class Directory {
  readonly path: string
  head = "base"
  tree = treeOf({})

  constructor(path: string) {
    this.path = path
  }

  get identity(): Identity {
    return { branch: "", head: this.head, index: "", tree: this.tree }
  }

  edit(changes: Files): void {
    this.tree = treeOf({ ...filesOf(this.tree), ...changes })
  }
}

/** One run's commits, its refs and its result branch. A commit is the change from its one parent. */
export class FakeGit {
  readonly refs = new Map<string, string>()
  tip = "base"
  /** Set while the user has the branch checked out, or has pointed it somewhere else. */
  isBranchTaken = false
  readonly #commits = new Map<string, { tree: string; parent?: string }>([["base", { tree: treeOf({}) }]])

  treeAt(commit: string): string {
    return this.#commits.get(commit)!.tree
  }

  commit(tree: string, parent: string): string {
    const id = `c${this.#commits.size}`
    this.#commits.set(id, { tree, parent })
    return id
  }

  isOnBranch(commit: string): boolean {
    return this.contains(this.tip, commit)
  }

  contains(descendant: string | undefined, ancestor: string): boolean {
    while (descendant && descendant !== ancestor) descendant = this.#commits.get(descendant)!.parent
    return descendant === ancestor
  }

  /** The tree of `onto` with the change of `commit`. Files that both changed hold markers. */
  merge(onto: string, commit: string): { tree: string; conflicts: string[] } {
    if (this.contains(onto, commit)) return { tree: this.treeAt(onto), conflicts: [] }
    const filesAt = (id: string): Files => filesOf(this.treeAt(id))
    const [base, ours, theirs] = [filesAt(this.#commits.get(commit)!.parent!), filesAt(onto), filesAt(commit)]
    const conflicts: string[] = []
    for (const name of Object.keys({ ...base, ...theirs })) {
      if (theirs[name] === base[name] || theirs[name] === ours[name]) continue
      if (ours[name] !== base[name]) conflicts.push(name)
      ours[name] = ours[name] === base[name] ? theirs[name] : MARKERS
    }
    return { tree: treeOf(ours), conflicts }
  }
}
