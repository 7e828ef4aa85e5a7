/** A title as it appears in a URL. */
export function slugify(title) {
  throw new Error("not implemented")
}
