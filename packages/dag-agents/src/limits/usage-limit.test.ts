import { expect, test } from "bun:test"
import * as fc from "fast-check"
import { scratchRuns, sh } from "../testing/harness.ts"
import { usageLimitOf } from "./usage-limit.ts"

const scratch = scratchRuns()
/** A Wednesday, 13:00 in Berlin. */
const NOW_MS = Date.parse("2026-03-25T12:00:00Z")
const ofProvider = (message) => usageLimitOf({ message }, NOW_MS, "Europe/Berlin")
const ofProgram = (words) =>
  usageLimitOf({ message: "failed", lastWords: [words], exitCode: 1 }, NOW_MS, "Europe/Berlin")

// The wordings are those of Pi's and Codex's source, Claude Code's docs, and the issue trackers of all four.
test.each([
  ["Claude AI usage limit reached|1774450800", "03-25T15:00:00"],
  ["Claude usage limit reached. Your limit will reset at 1pm (Etc/GMT+5).", "03-25T18:00:00"],
  [
    "You've hit your session limit · resets 8:30pm (Asia/Tokyo)\n/login to switch to an API usage-billed account.",
    undefined,
  ],
  ["You've hit your session limit · resets 8:30am (Asia/Tokyo)", "03-25T23:30:00"],
  ["You've hit your weekly limit · resets Mar 30, 12pm (Europe/Paris)", "03-30T10:00:00"],
  ["You've hit your weekly limit · resets Mar 27 at 3pm (UTC)", "03-27T15:00:00"],
  ["You've hit your weekly limit · resets Mon 12:00am", "03-29T22:00:00"],
  ["5-hour limit reached ∙ resets 3am", "03-26T02:00:00"],
  ["API Error: Request rejected (429) · this may be a temporary capacity issue.", undefined],
  ["API Error: Server is temporarily limiting requests (not your usage limit)", undefined],
  ['Error: 429 {"type":"error","error":{"type":"rate_limit_error","message":"Please try again later."}}', undefined],
  ["■ You've hit your usage limit. Upgrade to Pro or try again in 5 days 22 hours 11\nminutes.", "03-31T10:11:00"],
  [
    "ERROR: You've hit your usage limit. Visit the site to purchase more credits or try again at 3:05 PM.",
    "03-25T14:05:00",
  ],
  ["You've hit your usage limit. Try again at Apr 2nd, 2026 9:01 AM.", "04-02T07:01:00"],
  ["You've hit your usage limit. Try again at 3 PM PST.", undefined],
  ["exceeded retry limit, last status: 429 Too Many Requests", undefined],
  ['Codex error: {"error":{"type":"usage_limit_reached","resets_in_seconds":3600}}', "03-25T13:00:00"],
  ['{"error":{"type":"usage_limit_reached","resets_at":1774443600}}', "03-25T13:00:00"],
  ["You have hit your ChatGPT usage limit (plus plan). Try again in ~42 min.", "03-25T12:42:00"],
  ["Server requested 120s retry delay (max: 60s). 429 slow down", "03-25T12:02:00"],
  ["429 Rate limit reached for gpt-5 on tokens per min. Please try again in 6m0s.", "03-25T12:06:00"],
  ["Monthly Google AI Ultra allowance reached (resets in 2d 3h). Use a Gemini API key until then.", "03-27T15:00:00"],
  [
    "You have reached your specified API usage limits. You will regain access on 2026-04-01 at 00:00 UTC.",
    "04-01T00:00:00",
  ],
  ["Rate limit exceeded. Resets at 2026-03-25T18:30:00+05:30", "03-25T13:00:00"],
  [
    "✕ [API Error: You have exhausted your capacity on this model. Your quota will reset after 8h44m7s.]",
    "03-25T20:44:07",
  ],
  [
    "TerminalQuotaError: You have exhausted your daily quota on this model.\n    at classify (x.js:1)\nAn unexpected critical error occurred:[object Object]",
    undefined,
  ],
  [
    '[API Error: [{\n  "error": {\n    "message": "You exceeded your current quota, please check your plan and billing details. Please retry in 34s.",\n    "status": "RESOURCE_EXHAUSTED"\n  }\n}]]',
    "03-25T12:00:34",
  ],
])("%j is a limit, from a provider or a program", (text, reset) => {
  for (const limit of [ofProvider(text), ofProgram(`Working.\n${text}`)]) {
    expect(limit).toBeDefined()
    expect(limit.resetAt).toBe(reset && `2026-${reset}.000Z`)
  }
})

test.each([
  'Internal error {"message":"Out for now.","codexErrorInfo":"usageLimitExceeded"}',
  'Internal error: something {"errorKind":"rate_limit"}',
  "429 status code (no body)",
])("the provider's error %j is a limit", (text) => expect(ofProvider(text)).toBeDefined())

test.each([
  "Credit balance is too low",
  "Not logged in · Please run /login",
  '401 {"type":"error","error":{"type":"authentication_error"}}',
  "429 You exceeded your current quota, please check your plan and billing details.",
  '429 {"error":{"code":"insufficient_quota"}}',
  'Quota exceeded. Check your plan and billing details. {"codexErrorInfo":"usageLimitExceeded"}',
  "429 Request too large for gpt-5 on tokens per min",
  "Quota exceeded for metric: requests, limit: 0, model: pro. Please retry in 3s.",
  "You have reached your context limit",
  "write failed: Disk quota exceeded",
  "500 request req_4291 failed after 429 ms",
])("%j is a failure", (text) => expect([ofProvider(text), ofProgram(text)]).toEqual([undefined, undefined]))

test.each([
  "I added a rate limit, and the server now says: You've hit your usage limit.",
  "Rate limit exceeded responses are now retried, but I could not finish.",
  "expected status 200, got 429",
  "FAIL api.test.ts\nError: 429 Too Many Requests",
  "Error: 429 Too Many Requests\n1 failed, 3 passed",
  "Rate limit exceeded. Retrying.\nerror: the build is broken",
  "429",
])("a program that fails saying %j is not limited", (text) => expect(ofProgram(text)).toBeUndefined())

test("no text makes the recogniser throw, or gives a reset in the past", () => {
  const words = ["Rate limit exceeded.", "resets", "try again in", "at", "99", "3pm", "13:99", "Feb 31", "2026-99-99"]
  const word = fc.constantFrom(
    ...words,
    "(No/Where)",
    "(UTC)",
    "|9999999999999",
    "1e9s",
    "99999999999999999999 days",
    "Mon",
  )
  const holds = (parts) => !(Date.parse(ofProvider(`${words[0]} ${parts.join(" ")}`)?.resetAt) < NOW_MS)
  return fc.assert(fc.property(fc.array(word), holds), { seed: 1, numRuns: 1000 })
})

test("only an agent's failure is a limit: not a reply, a command's failure or a check's", async () => {
  const { run } = scratch().local()
  const says = (code) => sh(`echo "You've hit your limit · resets in 2h"; echo warning >&2; exit ${code}`)
  const asked = { prompt: "Work." }
  expect((await run(says(1), asked)).limit).toEqual({
    message: expect.stringContaining("2h"),
    resetAt: expect.any(String),
  })
  expect((await run(sh("exit 75"), asked)).limit).toEqual({ message: "exited with code 75" })
  for (const outcome of [await run(says(0), asked), await run(says(75)), await run(says(75), { role: "check" })])
    expect(outcome).not.toHaveProperty("limit")
})

test.each([
  ["Ran the suite: 2 tests failed, fixing them.\nYou've hit your usage limit. Try again in 2s", "03-25T12:00:02"],
  ["my-agent: Usage limit reached", undefined],
  ["[agent] Rate limit exceeded", undefined],
  ["Sorry, you've hit your usage limit. Try again in an hour", "03-25T13:00:00"],
  ["Request failed: usage limit reached. Please wait 30 seconds", "03-25T12:00:30"],
  ["2026-03-25T12:00:00Z ERROR You've hit your limit. Resets tomorrow at 3pm", "03-26T14:00:00"],
  ["\u001B[31mUsage limit reached until 2026-03-25T17:00:00Z\u001B[0m", "03-25T17:00:00"],
  ["You have exceeded your rate limit. Try again on 3 April 2026 at 15:00", "04-03T13:00:00"],
  ["Quota exceeded. Try again in 3s", "03-25T12:00:03"],
  ["Error: 429 rate limit", undefined],
])("a program that fails saying %j is limited", (text, reset) => {
  expect(ofProgram(text)).toBeDefined()
  expect(ofProgram(text).resetAt).toBe(reset && `2026-${reset}.000Z`)
})

test.each([
  "Error: memory usage limit exceeded",
  "Disk usage limit exceeded",
  '{"tests":[{"name":"x","status":429,"ok":false}]}',
  "AssertionError: Rate limit exceeded. Try again in 3s",
])("a near miss such as %j is a failure", (text) => expect(ofProgram(text)).toBeUndefined())
