// Two ways to show a text that may hold control characters.
import { plainText } from "@omo-dag/engine/text"

const CONTROL_PICTURES = 0x2400

/** As a terminal would leave it: of a line that was written over, as a progress bar is, only the last state. */
export function shown(text: string): string {
  const lastState = (line: string): string => line.split("\r").findLast((state) => state !== "") ?? ""
  return plainText(text.split("\n").map(lastState).join("\n"))
}

/** With a mark for each control character, since nothing in a change may hide from the person who reviews it. */
export function exposed(text: string): string {
  return text.replaceAll("\r\n", "\n").replaceAll(/[^\P{Cc}\n\t]|\p{Bidi_Control}/gu, (character) => {
    const code = character.charCodeAt(0)
    return character < " "
      ? String.fromCharCode(CONTROL_PICTURES + code)
      : `<U+${code.toString(16).toUpperCase().padStart(4, "0")}>`
  })
}
