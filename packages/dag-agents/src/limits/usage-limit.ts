import { gist, plainText, type UsageLimit } from "@omo-dag/core"
import { resetTimeOf } from "./reset-time.ts"

/** How an agent failed. */
export interface Complaint {
  message: string
  /** For an agent that may say anything as it fails, and not just its provider's error: the end of each stream. */
  lastWords?: string[]
  exitCode?: number | null
}

/** `EX_TEMPFAIL` of sysexits.h. */
const TRY_AGAIN_EXIT_CODE = 75
const MOST_CHARS = 8000

const anyOf = (...patterns: RegExp[]): string => `(?:${patterns.map(({ source }) => source).join("|")})`

const SENTENCE = anyOf(
  // Claude Code, Codex, and Pi on a ChatGPT or Google plan.
  /you(?:['’]ve| have) (?:hit|reached) (?:your|today['’]s) (?:(?!context|spend|budget)\S+ ){0,5}(?:limit|allowance)/,
  /you['’]re out of (?:extra )?usage.{0,5}resets/,
  /(?:the |claude (?:ai )?)?(?:\w+ )?(?<!memory |disk |cpu |heap )(?:usage|rate|session|weekly|daily|\d+-hour)[ -]limit (?:has been |was |is )?(?:reached|exceeded|hit)(?! [a-z]+(?<! for| on| try| please| resets| retry| until)\b)/,
  /(?:\w+ ){1,4}allowance reached|server is temporarily limiting requests|request rejected \(429\)/,
  /exceeded retry limit, last status: 429|too many requests(?! [a-z])|rate[ -]limited(?! [a-z])/,
  /this request would exceed (?:\S+ ){1,4}rate limit|server requested \d+s retry delay.*\b429\b/,
  /you(?:['’]ve| have) exceeded your (?:usage|rate) limit|quota exceeded\W+(?:please )?try again|429 rate limit/,
  // Gemini.
  /you have exhausted your (?:capacity|daily quota)|you exceeded your current quota/,
  /resource (?:has been )?exhausted[. ]+(?:\(e\.g|please)|quota exceeded for (?:quota )?metric/,
)
const CODE = anyOf(
  /rate_?limit_?(?:error|exceeded)|usage_?limit_?(?:reached|exceeded|error)|resource_exhausted/,
  /"(?:rate_limit|too_many_requests)\\?"|(?:code|status)\\?"\s*:\s*\\?"?(?:429|1308)\b/,
)
const STATUS = anyOf(
  /^429\b|\(429\)|(?:status|code|http|error)\W{0,3}429\b|^throttling error|rate increased too quickly/,
)

const IN_AN_ERROR = new RegExp(`${SENTENCE}|${CODE}|${STATUS}`, "i")
/** What programs put ahead of an error: a mark, a time, its class, a status, their name. */
const LABEL = anyOf(
  /[■✕⎿ ]|\[[\d:TZ. -]+\]|\[?(?:[\w.]+ )?[\w.]*(?:error|fatal)(?: code)?\]?: |(?:http )?429[ :-]+/,
  /\[[\w.-]+\]|[\d-]{10}[T ][\d:.]+Z?|error |sorry, |request failed: |[\w-]*agent: /,
)
const REPORT = new RegExp(
  String.raw`^${LABEL}{0,8}(?:${SENTENCE}|\[?\{(?!\s*"(?:tests|results|suites)")[^]*(?:${CODE}|"${SENTENCE}))`,
  "i",
)
const TEST_OUTPUT = /\bFAIL(?:ED)?\b|\(fail\)|^not ok|[✗✘]|AssertionError|^\s*[Ee]xpected\b|\b\d+ (?:tests? )?fail/m
/** Gemini closes every failure with the same line, which tells of no other. */
const OTHER_ERROR = /^(?![\s{}[\]]|An unexpected critical error).*(?:error|fail|exception)/i

/** No wait puts these right, though several come with the status or the code of a limit. */
const LASTING = new RegExp(
  anyOf(
    /insufficient[_ ](?:quota|credits?|balance|funds)|credit balance|credits_required|billing_error|payment required/,
    /usage_not_included|to use codex with your|workplace_individual_usage_limit|is not available on the .* plan/,
    /request too large|\blimit: 0\b|spend(?:ing)? (?:limit|cap)/,
    /authentication[_ ](?:error|failed|required)|invalid (?:x-)?api[ -]key|not logged in|please run \/login/,
  ),
  "i",
)
/** OpenAI says this of an empty account, and Google, in the same words, of a quota that comes back. */
const BILLING = /check your plan and billing/i
const GOOGLE = /resource_exhausted|ai\.google\.dev|retry in \d/i

/** The usage or rate limit that a failure tells of, if it does. A time with no zone is in `localZone`. */
export function usageLimitOf(complaint: Complaint, nowMs: number, localZone?: string): UsageLimit | undefined {
  const { message, lastWords, exitCode } = complaint
  const error = message.slice(0, MOST_CHARS)
  const report = lastWords
    ? lastWords.map((words) => reportIn(plainText(words), nowMs)).find(Boolean)
    : IN_AN_ERROR.test(error)
      ? error
      : undefined
  const isWait = report && !LASTING.test(report) && (!BILLING.test(report) || GOOGLE.test(report))
  if (!isWait && exitCode !== TRY_AGAIN_EXIT_CODE) return undefined
  const resetMs = resetTimeOf(report ?? lastWords?.join("\n") ?? error, nowMs, localZone)
  return { message: gist(report ?? error), ...(resetMs && { resetAt: new Date(resetMs).toISOString() }) }
}

/** Talk of limits is no report of one: that begins a line, outside a test's output, and no other error follows it. */
function reportIn(words: string, nowMs: number): string | undefined {
  const lines = words.slice(-MOST_CHARS).split("\n")
  const from = (index: number): string => lines.slice(index).join("\n")
  const first = lines.findLastIndex((line, index) => !/^\s+[[{]/.test(line) && REPORT.test(from(index)))
  if (first < 0 || lines.slice(first + 1).some((line) => OTHER_ERROR.test(line))) return undefined
  // An agent may have run failing tests before it met its limit, and then its very last words say when to come back.
  const report = from(first).trimEnd()
  const isLastWord = !/\n|^\w*error\b/i.test(report) && resetTimeOf(report, nowMs) !== undefined
  return TEST_OUTPUT.test(isLastWord ? report : words) ? undefined : report
}
