// What went wrong, picked out of all that a process printed. The cause is seldom first, and a stack often follows it.
import { type Evidence, gist, oneLine, plainText } from "@omo-dag/core"

const MOST_LINES = 8
/** How a process ended, and then its last output. */
const ENDING_AND_OUTPUT = /^(.*?(?:exited with code \d+|was killed by \w+|timed out after \w+))(?:: (?=.*\n)|\n)([^]+)$/
const STACK_OR_PUNCTUATION = /^(?:at .*(?:\)|:\d+)(?: \{)?|Node\.js v[\d.]+|[-^~=|{}[\](),;. ]+)$/
const COMPLAINT =
  /^(?:not ok|\(fail\)|(?:--- )?FAIL|E |[✗✖×])|(?:[Ee]rror|Exception|fatal)(?: ?\[\w+\]| TS\d+)?:|panicked at/
/** A test that passed may have any name. */
const PASS = /^(?:ok |\(pass\)|[✓✔#])/

export interface Failure {
  /** The message, less any output that it held. */
  headline: string
  /** The part of the output that most likely has the cause. */
  lines: string[]
}

/** `evidence` is that of the check that failed, if one did. A reviewer's reasons are in the message itself. */
export function failureOf(message: string, evidence?: Evidence, mostLines = MOST_LINES): Failure {
  const [, headline = message, output = ""] = ENDING_AND_OUTPUT.exec(message) ?? []
  const isOfCheck = evidence?.command !== undefined && !evidence.passed
  return {
    headline: withoutEnvelope(headline),
    lines: excerpt(isOfCheck ? `${evidence.stdout}\n${evidence.stderr}` : output, mostLines),
  }
}

/** The check or the review that a failure's message is about. */
export function evidenceOf(message: string, evidence: readonly Evidence[] = []): Evidence | undefined {
  return evidence.findLast(({ fault }) => fault && message.includes(fault.message))
}

/** Agents pass a provider's error on as its JSON body, of which only the message is for people. */
export function withoutEnvelope(text: string): string {
  const start = text.indexOf('{"')
  if (start < 0) return text
  try {
    const body = JSON.parse(text.slice(start)) as { message?: unknown; error?: { message?: unknown } }
    const message = body.error?.message ?? body.message
    return typeof message === "string" ? text.slice(0, start) + message : text
  } catch {
    return text
  }
}

/** A failure's message as one line of at most `chars`. */
export function failureLine(message: string, chars?: number): string {
  const { headline, lines } = failureOf(message, undefined, 1)
  return gist([headline, ...lines].join(": "), chars)
}

/** The end of the output or, if its first complaint comes earlier, that and what follows it, and then the end. */
function excerpt(output: string, most: number): string[] {
  const all = plainText(output).split("\n").map(oneLine).filter(Boolean)
  const telling = all.filter((line) => !STACK_OR_PUNCTUATION.test(line))
  const lines = telling.length > 0 ? telling : all
  const first = lines.findIndex((line) => COMPLAINT.test(line) && !PASS.test(line))
  if (first < 0 || first >= lines.length - most) return lines.slice(-most)
  const endLines = Math.floor(most / 4)
  const end = endLines > 0 ? ["…", ...lines.slice(-endLines)] : []
  return [...lines.slice(first, first + most - end.length), ...end]
}
