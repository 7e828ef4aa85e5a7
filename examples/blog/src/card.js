/** A post in Markdown: its linked title, its first eight words and its reading time. */
export function card({ title, body }) {
  throw new Error("not implemented")
}
