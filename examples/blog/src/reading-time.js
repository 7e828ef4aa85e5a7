/** How long a text takes to read, at 200 words a minute. */
export function readingTime(text) {
  throw new Error("not implemented")
}
