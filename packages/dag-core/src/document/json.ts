import { printParseErrorCode, visit } from "jsonc-parser/lib/esm/main.js"
import { valueAt } from "../plan/fields.ts"
import { quote } from "../text.ts"
import { asTyped, checkItems, MAX_DEPTH, type Positions, SyntaxFault, TOO_DEEP, tooManyNodes } from "./document.ts"

/** JSON, with comments and trailing commas allowed. */
export function parse(text: string, positions: Positions, maxNodes: number): unknown {
  const top: unknown[] = []
  const open: object[] = [top]
  let field = { name: "", offset: 0 }
  /** How many containers were open outside the `output` schema that is being read. In one, values are plain JSON. */
  let schemaAt = Infinity

  const add = (value: unknown, offset: number): void => {
    const container = open.at(-1)!
    if (container === valueAt(top, [0, "nodes"]) && positions.sizeOf(container) >= maxNodes)
      throw tooManyNodes(maxNodes, offset)
    checkItems(positions.sizeOf(container) + 1, maxNodes, offset)
    if (Array.isArray(container)) positions.set(container, container.length, value, offset)
    else positions.set(container, field.name, value, field.offset, open.length > schemaAt)
  }
  const begin = (container: object, offset: number): void => {
    add(container, offset)
    if (open.length <= schemaAt)
      schemaAt = field.name === "output" && !Array.isArray(open.at(-1)) ? open.length : Infinity
    if (open.push(container) > MAX_DEPTH) throw new SyntaxFault(TOO_DEEP, offset)
  }
  visit(
    text,
    {
      onObjectBegin: (offset) => begin({}, offset),
      onArrayBegin: (offset) => begin([], offset),
      onObjectEnd: () => void open.pop(),
      onArrayEnd: () => void open.pop(),
      onObjectProperty: (name, offset) => void (field = { name, offset }),
      onLiteralValue: (value, offset, length) =>
        add(
          typeof value === "number" && open.length <= schemaAt
            ? asTyped(value, text.slice(offset, offset + length))
            : value,
          offset,
        ),
      onError(code, offset, length) {
        const cause = printParseErrorCode(code).replaceAll(/(?<=.)[A-Z]/g, " $&")
        const place = length > 0 ? quote(text.slice(offset, offset + length)) : "the end"
        throw new SyntaxFault(`It is not valid JSON: ${cause.toLowerCase()} at ${place}.`, offset)
      },
    },
    { allowTrailingComma: true, allowEmptyContent: true },
  )
  return top[0]
}
