const CHUNK_CHARS = 2 ** 16
/** A run's result has its nodes this deep. */
const MOST_DEPTH = 3

export function toJson(value: unknown): string {
  return withoutControls(JSON.stringify(value))
}

/** A line of JSON in chunks. Whole, a large run's would double the memory in use, or be longer than a text can be. */
export function* jsonChunks(value: object): Generator<string> {
  let chunk = ""
  for (const piece of piecesOf(value, 0)) {
    if ((chunk += piece).length < CHUNK_CHARS) continue
    yield withoutControls(chunk)
    chunk = ""
  }
  yield `${withoutControls(chunk)}\n`
}

function* piecesOf(value: unknown, depth: number): Generator<string> {
  const isList = Array.isArray(value)
  if (typeof value !== "object" || !value || depth >= MOST_DEPTH - (isList ? 0 : 1)) return yield JSON.stringify(value)
  let comma = ""
  yield isList ? "[" : "{"
  for (const [name, part] of isList ? value.entries() : Object.entries(value)) {
    if (part === undefined && !isList) continue
    yield isList ? comma : `${comma}${JSON.stringify(name)}:`
    yield* piecesOf(part ?? null, depth + 1)
    comma = ","
  }
  yield isList ? "]" : "}"
}

/** JSON lets these stand in a string as they are, and a terminal would act on them. */
function withoutControls(json: string): string {
  const escaped = (control: string): string => `\\u${control.charCodeAt(0).toString(16).padStart(4, "0")}`
  return json.replaceAll(/[\u007F-\u009F\u202A-\u202E\u2066-\u2069]/g, escaped)
}
