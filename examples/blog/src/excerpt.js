/** The first words of a text, with an ellipsis if there are more. */
export function excerpt(text, maxWords) {
  throw new Error("not implemented")
}
