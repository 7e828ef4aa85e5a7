import type { NodeId } from "../ids.ts"
import type { Command } from "../launch.ts"
import type { PlanNode } from "../plan/plan.ts"

/** What a template names: the item of a fan-out if there is no `nodeId`, and else that node's output. */
export interface Reference {
  nodeId?: NodeId
  /** Fields and list positions within its JSON. */
  path: string[]
}

/** The fields of a node that may hold templates. */
export type Templated = Pick<PlanNode, "prompt" | "run" | "approval" | "checks" | "judgment" | "writes">

/** Matched in two steps, since one pattern for both takes quadratic time on a long prompt. Only an id may have braces. */
const BRACES = /\{\{([^{}]{1,1000}| *nodes\.(?:[^{}]|\{[^{}]{0,100}\}){1,1000})\}\}/g
const STEP = /[^.[\]]+/g

/** Reads `nodes.ID.output.field`, `item` or `item.field`. Anything else is no reference. */
export function parseReference(text: string): Reference | undefined {
  const [, nodeId, rest] = /^(?:item|nodes\.([^]+?)\.output)($|[.[][^]*)/.exec(text.trim()) ?? []
  return rest === undefined ? undefined : { nodeId: nodeId as NodeId | undefined, path: rest.match(STEP) ?? [] }
}

/** Expands each template once, so that braces in a value stay text. One for which `valueOf` has nothing is left alone. */
export function expand(text: string, valueOf: (reference: Reference, written: string) => string | undefined): string {
  return text.replaceAll(BRACES, (written, inner: string) => {
    const reference = parseReference(inner)
    return (reference && valueOf(reference, written)) ?? written
  })
}

/** Closes up `{{ item }}`, so that it stays one word when a command is split. */
export function tighten(text: string): string {
  return expand(text, (_, written) => `{{${written.slice(2, -2).trim()}}}`)
}

export function mapTexts(node: Templated, change: (text: string, field: keyof Templated) => string): Templated {
  const { prompt, run, approval, checks, judgment, writes } = node
  const inWords = <Words extends Command>(words: Words, field: keyof Templated): Words => ({
    ...words,
    command: change(words.command, field),
    args: words.args.map((word) => change(word, field)),
  })
  return {
    prompt: prompt && change(prompt, "prompt"),
    run: run && inWords(run, "run"),
    approval: approval && change(approval, "approval"),
    checks: checks?.map((check) => inWords(check, "checks")),
    judgment: judgment && { ...judgment, criterion: change(judgment.criterion, "judgment") },
    writes: writes?.map((glob) => change(glob, "writes")),
  }
}

/** A quick test that most nodes fail. */
export function mayHaveTemplates(node: Templated): boolean {
  if (!node.run && !node.approval && !node.checks && !node.judgment && !node.writes)
    return node.prompt?.includes("{{") ?? false
  let found = false
  mapTexts(node, (text) => ((found ||= text.includes("{{")), text))
  return found
}

/** Text stands as it is, and any other value as JSON. */
export function textOfValue(value: unknown): string {
  return typeof value === "string" ? value : JSON.stringify(value)
}

/** Undefined if any step is missing. */
export function valueAlong(root: unknown, path: string[]): unknown {
  return path.reduce((value, key) => {
    const has = typeof value === "object" && value !== null && Object.prototype.propertyIsEnumerable.call(value, key)
    return has ? (value as Record<string, unknown>)[key] : undefined
  }, root)
}
