import type { Engine, NodeStatus, RunRow, RunStatus } from "@omo-dag/engine"
import { causeLines, names, oneLine, shortId, standing } from "@omo-dag/engine/text"
import type { Conversation } from "../conversation.ts"
import { followByEntries, replyByEntry } from "../rpc/entries.ts"
import { REQUEST_NAMES } from "../rpc/names.ts"
import type { Look } from "../views/look.ts"
import { nextLines } from "../views/next-steps.ts"
import { runLines } from "../views/run.ts"
import { UNSETTLED } from "../watch-runs.ts"
import type { Words } from "./words.ts"

export interface Call {
  conversation: Conversation
  engine: Engine
  look: Look
  words: Words
}

export interface Verb {
  operands: string
  summary: string
  /** The runs and the nodes that are worth completing to. By default, all runs and no node. */
  runs?: RunStatus[]
  nodes?: NodeStatus[]
  /** Gives the lines to show. */
  perform(call: Call): Promise<string[]>
}

const STOPPED: RunStatus[] = ["failed", "cancelled"]

const DELIVERIES = { steer: "Sent to", revive: "Revived", queued: "Kept for the launch of" }

export const VERBS: Record<string, Verb> = {
  show: {
    operands: "RUN",
    summary: "show a run by wave",
    perform: async ({ engine, look, words }) => runLines(look, await engine.snapshot(onlyRun(words))),
  },
  why: {
    operands: "RUN NODE",
    summary: "say why a node waits, failed or was skipped",
    nodes: ["failed", "blocked", "skipped", "pending", "scheduled", "running", "cancelled", "completed"],
    async perform({ engine, look, words }) {
      const explanation = await engine.why(runAndNode(words))
      return [...causeLines(look, explanation), ...nextLines(look, explanation.next)]
    },
  },
  pause: {
    operands: "RUN [--now]",
    summary: "start nothing new",
    runs: ["running"],
    perform: async ({ engine, look, words }) =>
      told(look, await engine.pause(words.end({ runId: words.required("RUN"), now: words.flag("--now") }))),
  },
  resume: {
    operands: "RUN [--budget NAME=TOTAL]",
    summary: "go on with a paused run",
    runs: ["paused"],
    async perform({ engine, look, words }) {
      const runId = words.required("RUN")
      // A total with no name is a time.
      const [total, name = "time"] = words.flag("--budget")
        ? words.required("NAME=TOTAL").split("=", 2).toReversed()
        : []
      const budget = total === undefined ? undefined : { [name]: total }
      return told(look, (await engine.resume(words.end({ runId, budget }))).snapshot)
    },
  },
  cancel: {
    operands: "RUN [NODE]",
    summary: "cancel a run, or one node",
    runs: UNSETTLED,
    nodes: ["running", "blocked", "scheduled", "pending"],
    async perform({ engine, look, words }) {
      const reply = await engine.cancel(runAndAnyNode(words))
      return told(look, reply, `Cancelled ${names(reply.nodeIds) || "nothing"}.`)
    },
  },
  retry: {
    operands: "RUN [NODE…]",
    summary: "run failed nodes again",
    runs: [...STOPPED, ...UNSETTLED],
    nodes: ["failed", "cancelled", "skipped"],
    async perform({ engine, look, words }) {
      const reply = await engine.retry({ runId: words.required("RUN"), nodeIds: words.all() })
      return told(look, reply, `Retrying ${names(reply.nodeIds)}.`)
    },
  },
  send: {
    operands: "RUN NODE MESSAGE",
    summary: "steer or revive an agent",
    runs: ["failed", ...UNSETTLED],
    nodes: ["running", "failed", "completed"],
    async perform({ engine, look, words }) {
      const [runId, nodeId] = [words.required("RUN"), words.required("NODE")]
      const reply = await engine.send({ runId, nodeId, message: words.text() || words.required("MESSAGE") })
      return told(look, reply, `${DELIVERIES[reply.delivery]} ${oneLine(nodeId)}.`)
    },
  },
  amend: {
    operands: "RUN PLAN [--dry-run]",
    summary: "take a changed plan file",
    async perform({ engine, look, words }) {
      const [runId, definition, dryRun] = [words.required("RUN"), words.required("PLAN"), words.flag("--dry-run")]
      const reply = await engine.amend(words.end({ runId, definition, dryRun }))
      const lists = {
        Changed: reply.changedNodeIds,
        Added: reply.addedNodeIds,
        Removed: reply.removedNodeIds,
        "To run again": reply.reruns.flatMap(({ nodeId, ifChanged }) => (ifChanged ? [] : nodeId)),
        "To run again if their item or input changes": reply.reruns.flatMap(({ nodeId, ifChanged }) =>
          ifChanged ? nodeId : [],
        ),
        "Landed, and not reverted": reply.landedNodeIds,
      }
      const lines = Object.entries(lists).flatMap(([title, ids]) => (ids.length > 0 ? `${title}: ${names(ids)}` : []))
      if (lines.length === 0) lines.push("No node is changed.")
      return dryRun ? [...lines, "This was a dry run."] : told(look, reply, ...lines)
    },
  },
  verify: {
    operands: "RUN NODE",
    summary: "check work you repaired",
    runs: [...STOPPED, ...UNSETTLED],
    nodes: ["failed", "cancelled"],
    async perform({ engine, look, words }) {
      const input = runAndNode(words)
      return told(look, await engine.verify(input), `Verifying ${oneLine(input.nodeId)}.`)
    },
  },
  finalize: {
    operands: "RUN",
    summary: "run final acceptance again",
    runs: [...STOPPED, "completed"],
    perform: async ({ engine, look, words }) => told(look, await engine.finalize(onlyRun(words))),
  },
  approve: {
    operands: "RUN [NODE]",
    summary: "say yes to an approval, or overrule the final judgment",
    nodes: ["blocked"],
    perform: async ({ engine, look, words }) => told(look, await engine.approve(runAndAnyNode(words))),
  },
  reject: {
    operands: "RUN NODE",
    summary: "say no to an approval",
    nodes: ["blocked"],
    perform: async ({ engine, look, words }) => told(look, await engine.reject(runAndNode(words))),
  },
}

/** Offered only to RPC clients, who alone see the entries that answer them. */
export const CLIENT_VERBS: Record<string, Verb> = {
  follow: {
    operands: "RUN [SINCE_SEQ]",
    summary: "send a run's events as entries",
    async perform({ conversation, engine, words }) {
      const [name, sinceSeq = "0"] = words.end([words.required("RUN"), words.optional()] as const)
      if (!/^\d{1,15}$/.test(sinceSeq)) words.refuse("SINCE_SEQ must be a whole number.")
      followByEntries(conversation, engine, (await engine.snapshot({ runId: name })).runId, Number(sinceSeq))
      return []
    },
  },
  request: {
    operands: "NAME [JSON]",
    summary: "answer an omo.dag request by an entry",
    async perform({ conversation, words }) {
      const typed = words.required("NAME")
      const name =
        REQUEST_NAMES.find((each) => each === typed) ?? words.refuse(`NAME is one of ${names(REQUEST_NAMES)}.`)
      await replyByEntry(conversation, name, jsonOf(words))
      return []
    },
  },
}

function onlyRun(words: Words): { runId: string } {
  return words.end({ runId: words.required("RUN") })
}

function runAndNode(words: Words): { runId: string; nodeId: string } {
  return words.end({ runId: words.required("RUN"), nodeId: words.required("NODE") })
}

function runAndAnyNode(words: Words): { runId: string; nodeId?: string } {
  return words.end({ runId: words.required("RUN"), nodeId: words.optional() })
}

function jsonOf(words: Words): unknown {
  try {
    return JSON.parse(words.text() || "{}")
  } catch (error) {
    return words.refuse(`The parameters are not JSON: ${(error as Error).message}.`)
  }
}

function told(look: Look, run: Pick<RunRow, "runId" | "status" | "pause">, ...lines: string[]): string[] {
  return [...lines, `${shortId(run.runId)} is ${standing(look, run)}.`]
}
