import {
  Composer,
  CST,
  type Document,
  isAlias,
  isScalar,
  isSeq,
  Lexer,
  type ParsedNode,
  Parser,
  type Scalar,
} from "yaml"
import { isMapping } from "../plan/fields.ts"
import { asTyped, checkItems, MAX_DEPTH, type Positions, SyntaxFault, TOO_DEEP, tooManyNodes } from "./document.ts"

/** What aliases may add to a document, in characters; each value counts for `VALUE_SIZE` more. */
const MAX_ALIASED_SIZE = 64 * 1024 * 1024
const VALUE_SIZE = 32

/** Fields in which `null` and `~` can only be meant as text. */
const ALWAYS_TEXT = new Set(["id", "key", "name", "prompt", "command"])

/** Fields that hold prose or a command, where `#12` is far likelier to be part of the text than a comment. */
const PROSE = new Set([
  "prompt",
  "run",
  "goal",
  "instructions",
  "criterion",
  "approval",
  "label",
  "description",
  "task_summary",
])
const TIGHT_COMMENT = /[ \t]*(#[^\s#].{0,40})/y

const HINTS: Record<string, string> = {
  BAD_DQ_ESCAPE: " Put text that has a backslash in it in single quotes.",
  TAB_AS_INDENT: " Use spaces.",
  MULTILINE_IMPLICIT_KEY: ' Check the indentation, and that each field has a space after ":".',
  TAG_RESOLVE_FAILED: ' Put text that starts with "!" in quotes.',
  BLOCK_AS_IMPLICIT_KEY: ' Put text that has ": " in it in quotes.',
  BAD_SCALAR_START: " Put the text in quotes.",
  UNEXPECTED_TOKEN: " Check the indentation, and put text that starts with a bracket or a quote in quotes.",
}

/**
 * YAML with anchors and merge keys. The library's own conversion is not used: it forgets positions and how a scalar
 * was typed, and limits the number of aliases rather than what they expand to.
 */
export function parse(text: string, positions: Positions, maxNodes: number): unknown {
  const anchors = new Map<string, { value: unknown; size: number }>()
  let [size, aliasedSize] = [0, 0]
  /** In an `output` schema, `1.0` is a number and `null` a value. */
  let schemaDepth = 0

  function convert(node: ParsedNode | null, nullIsText: boolean): unknown {
    if (!node) return null
    if (isAlias(node)) {
      const target = anchors.get(node.source)
      if (!target)
        throw new SyntaxFault(
          `No anchor &${node.source} stands before this. If it is text, put it in quotes.`,
          node.range[0],
        )
      size += target.size
      aliasedSize += target.size
      if (aliasedSize > MAX_ALIASED_SIZE)
        throw new SyntaxFault("Its aliases expand to more than 64 MiB.", node.range[0])
      return target.value
    }
    const sizeBefore = size
    size += VALUE_SIZE + (isScalar(node) ? node.source.length : 0)
    const value = isScalar(node)
      ? schemaDepth > 0
        ? node.value
        : scalarOf(node, nullIsText)
      : isSeq(node)
        ? listOf(node.items)
        : mappingOf(node.items)
    if (node.anchor) anchors.set(node.anchor, { value, size: size - sizeBefore })
    return value
  }

  function refuseCut(field: string, end: number): void {
    TIGHT_COMMENT.lastIndex = end
    const lost = TIGHT_COMMENT.exec(text)?.[1]
    if (!lost) return
    const cure = 'Put the text in quotes, or a space after "#" if it is a comment.'
    throw new SyntaxFault(`YAML reads ${JSON.stringify(lost)} as a comment, which cuts "${field}" short. ${cure}`, end)
  }

  function listOf(items: ParsedNode[]): unknown[] {
    const list: unknown[] = []
    for (const item of items) positions.set(list, list.length, convert(item, true), item.range[0])
    return list
  }

  function mappingOf(pairs: { key: ParsedNode; value: ParsedNode | null }[]): object {
    const mapping = {}
    const merged: unknown[] = []
    for (const { key, value } of pairs) {
      const name = convert(key, true)
      if (typeof name === "object" && name !== null)
        throw new SyntaxFault('A field needs a name. Put text that starts with "{" in quotes.', key.range[0])
      const field = `${name as string | number | boolean}`
      if (PROSE.has(field) && isScalar(value) && value.type === "PLAIN") refuseCut(field, value.range[1])
      const isSchema = field === "output" && !isScalar(value)
      schemaDepth += Number(isSchema)
      const converted = convert(value, ALWAYS_TEXT.has(field))
      schemaDepth -= Number(isSchema)
      // `type: null` is how people write the type "null".
      if (schemaDepth > 0 && field === "type")
        positions.set(
          mapping,
          field,
          Array.isArray(converted) ? converted.map((each: unknown) => each ?? "null") : (converted ?? "null"),
          key.range[0],
        )
      else if (field !== "<<") positions.set(mapping, field, converted, key.range[0], schemaDepth > 0)
      else if ([converted].flat().every(isMapping)) merged.push(converted)
      else throw new SyntaxFault("Only a mapping, or a list of them, can be merged with <<.", key.range[0])
    }
    for (const source of merged.flat() as object[]) {
      for (const [field, value] of Object.entries(source)) {
        if (positions.of(mapping, field) === undefined)
          positions.set(mapping, field, value, positions.of(source, field)!)
      }
    }
    return mapping
  }

  return convert(onlyDocument(text, maxNodes)?.contents ?? null, false) ?? undefined
}

function scalarOf({ value, source }: Scalar.Parsed, nullIsText: boolean): unknown {
  if (typeof value === "string") return value
  if (value === null) return nullIsText && source !== "" ? source : null
  return asTyped(value, source)
}

/** How many nodes the parser has finished, while it is inside the plan's `nodes`. */
function nodesRead({ stack: [, plan, list] }: Parser): number {
  if (!CST.isCollection(plan) || !CST.isCollection(list)) return 0
  const key = plan.items.at(-1)?.key
  return CST.isScalar(key) && /^["']?nodes["']?$/.test(key.source) ? list.items.length - 1 : 0
}

function onlyDocument(text: string, maxNodes: number): Document.Parsed | undefined {
  const parser = new Parser()
  function* tokens(): ReturnType<Parser["end"]> {
    for (const lexeme of new Lexer().lex(text)) {
      yield* parser.next(lexeme)
      if (parser.stack.length > MAX_DEPTH) throw new SyntaxFault(TOO_DEEP, parser.offset)
      if (nodesRead(parser) > maxNodes) throw tooManyNodes(maxNodes, parser.offset)
      const open = parser.stack.findLast(CST.isCollection)
      // Its last item may be only a comment or a trailing comma.
      if (open) checkItems(open.items.length - 1, maxNodes, parser.offset)
    }
    yield* parser.end()
  }

  let found: Document.Parsed | undefined
  // `Positions` finds repeated keys; the library's search for them is quadratic.
  for (const document of new Composer({ uniqueKeys: false, merge: false, resolveKnownTags: false }).compose(tokens())) {
    const [error] = [...document.errors, ...document.warnings.filter(({ code }) => code === "TAG_RESOLVE_FAILED")]
    if (error)
      throw new SyntaxFault(
        `It is not valid YAML: ${error.message}.${HINTS[error.code] ?? " Check the indentation and the quotes."}`,
        error.pos[0],
      )
    if (isScalar(document.contents) && document.contents.source === "") continue
    if (found) throw new SyntaxFault("A second YAML document begins here. Keep one to a file.", document.range[0])
    found = document
  }
  return found
}
