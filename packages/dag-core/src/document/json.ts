import { printParseErrorCode, visit } from "jsonc-parser/lib/esm/main.js"
import { asTyped, MAX_DEPTH, type Positions, SyntaxFault, TOO_DEEP } from "./document.ts"

/** JSON, with comments and trailing commas allowed. */
export function parse(text: string, positions: Positions): unknown {
  const top: unknown[] = []
  const open: object[] = [top]
  let field = { name: "", offset: 0 }

  const add = (value: unknown, offset: number): void => {
    const container = open.at(-1)!
    if (Array.isArray(container)) positions.set(container, container.length, value, offset)
    else positions.set(container, field.name, value, field.offset)
  }
  const begin = (container: object, offset: number): void => {
    add(container, offset)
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
        add(typeof value === "number" ? asTyped(value, text.slice(offset, offset + length)) : value, offset),
      onError(code, offset) {
        const cause = printParseErrorCode(code).replaceAll(/(?<=.)[A-Z]/g, " $&")
        throw new SyntaxFault(`It is not valid JSON: ${cause.toLowerCase()}.`, offset)
      },
    },
    { allowTrailingComma: true, allowEmptyContent: true },
  )
  return top[0]
}
