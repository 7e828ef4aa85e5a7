// The demo's stand-in for a language model: the tool calls and the reply of each agent in blog/plan.yaml.
import { setTimeout as sleep } from "node:timers/promises"
import type { ModelReply, Script } from "../packages/dag-agents/src/testing/scripted-pi.ts"

interface Task {
  /** The agent writes `src/MODULE.js`, which `test/MODULE.test.js` tests. */
  module: string
  /** The pause before each answer, so that a person can follow the run. */
  thinkMs: number
  code: string
  /** A first attempt that fails its test. */
  mistake?: string
}

const TASKS: Task[] = [
  {
    module: "slug",
    thinkMs: 500,
    mistake: String.raw`/** A title as it appears in a URL. */
export function slugify(title) {
  return (title.toLowerCase().match(/[a-z0-9]+/g) ?? []).join("-")
}
`,
    code: String.raw`/** A title as it appears in a URL. */
export function slugify(title) {
  const unaccented = title.normalize("NFD").replace(/\p{Mark}/gu, "")
  return (unaccented.toLowerCase().match(/[a-z0-9]+/g) ?? []).join("-")
}
`,
  },
  {
    module: "excerpt",
    thinkMs: 700,
    code: String.raw`/** The first words of a text, with an ellipsis if there are more. */
export function excerpt(text, maxWords) {
  const words = text.trim().split(/\s+/)
  return words.length <= maxWords ? text : words.slice(0, maxWords).join(" ") + "\u2026"
}
`,
  },
  {
    module: "reading-time",
    thinkMs: 900,
    code: String.raw`/** How long a text takes to read, at 200 words a minute. */
export function readingTime(text) {
  const words = text.trim().split(/\s+/)
  return Math.ceil(words.length / 200) + " min read"
}
`,
  },
  {
    module: "card",
    thinkMs: 500,
    code: String.raw`import { excerpt } from "./excerpt.js"
import { readingTime } from "./reading-time.js"
import { slugify } from "./slug.js"

/** A post in Markdown: its linked title, its first eight words and its reading time. */
export function card({ title, body }) {
  const heading = "## [" + title + "](/posts/" + slugify(title) + ")"
  return [heading, excerpt(body, 8), readingTime(body)].join("\n\n")
}
`,
  },
]

/** Node prints this for a failed assertion, so a prompt that holds it asks for a correction. */
const FAILED_TEST = "ERR_ASSERTION"

/** With `makesMistake`, one agent hands in wrong work, and the agent that is shown the failed test corrects it. */
export function demoModel({ makesMistake }: { makesMistake: boolean }): Script {
  return async ({ user, toolResults }) => {
    const prompt = user.join("\n")
    const task = TASKS.find(({ module }) => prompt.includes(` in src/${module}.js`))
    if (!task) return { error: { message: "The demo's scripted model has no answer to this prompt." }, status: 400 }
    await sleep(task.thinkMs)
    const mistake = makesMistake && !prompt.includes(FAILED_TEST) ? task.mistake : undefined
    return turnsOf(task, mistake)[toolResults.length]!
  }
}

function turnsOf({ module, code }: Task, mistake: string | undefined): ModelReply[] {
  const [source, test] = [`src/${module}.js`, `test/${module}.test.js`]
  if (mistake) return [call("write", { path: source, content: mistake }), say(`I wrote ${source}. It should work.`)]
  return [
    call("read", { path: test }),
    call("write", { path: source, content: code }),
    call("bash", { command: `node --test ${test}` }),
    say(`I wrote ${source} and ran ${test}.`),
  ]
}

/** Pi prices tokens, and a run that spends nothing must show no cost. */
const usage = { prompt_tokens: 0, completion_tokens: 0, total_tokens: 0 }

function call(name: string, args: object): ModelReply {
  return { toolCalls: [{ name, arguments: JSON.stringify(args) }], usage }
}

function say(content: string): ModelReply {
  return { content, usage }
}
