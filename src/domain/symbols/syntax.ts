/**
 * Where a text has strings and comments, by its language's grammar. Language servers do not tell this: pyright and
 * clangd report neither. A grammar recovers from syntax that it does not know, and marks the place as an error.
 */
import type { Parser, SyntaxNode, SyntaxNodeRef, Tree, TreeFragment } from "@lezer/common"
import type { Work } from "../text/work.ts"
import type { Language } from "./languages.ts"
import { type Span, skipSpace, skipSpaceBack } from "./lines.ts"
import type { TextEdit } from "./text-edits.ts"

export interface Grammar {
  readonly parser: Parser
  readonly fragments: typeof TreeFragment
}

export const loadGrammar = async (language: Language): Promise<Grammar> => ({
  parser: await language.loadParser(),
  fragments: (await import("@lezer/common")).TreeFragment,
})

/** Without `parsed`, no string or comment of the text is known. */
export interface Source {
  readonly text: string
  readonly language: Language | undefined
  readonly parsed?: { readonly grammar: Grammar; readonly tree: Tree } | undefined
}

const COMMENTS = new Set(["Comment", "LineComment", "BlockComment"])
const STRINGS = new Set(["String", "FormatString", "RawString", "TemplateString", "TemplateType", "JSXAttributeValue"])
/** Other tokens that may hold a quotation mark. */
const QUOTING = new Set(["RegExp", "Char", "CharLiteral", "Rune", "JSXText", "PreprocArg"])

function* parseTree(parser: Parser, text: string, reusable?: ReadonlyArray<TreeFragment>): Work<Tree> {
  const parse = parser.startParse(text, reusable)
  for (let step = 1; ; step++) {
    const tree = parse.advance()
    if (tree) return tree
    if (step % 64 === 0) yield
  }
}

export function* parseSource({ text, language }: Source, grammar: Grammar): Work<Source> {
  return { text, language, parsed: { grammar, tree: yield* parseTree(grammar.parser, text) } }
}

/** The source as it would be after the edit. Only the changed part is parsed again. */
export function* withEdit({ text, language, parsed }: Source, edit: TextEdit): Work<Source> {
  const edited = text.slice(0, edit.start) + edit.text + text.slice(edit.end)
  if (!parsed) return { text: edited, language }
  const change = { fromA: edit.start, toA: edit.end, fromB: edit.start, toB: edit.start + edit.text.length }
  const { parser, fragments } = parsed.grammar
  const reusable = fragments.applyChanges(fragments.addTree(parsed.tree), [change])
  return { text: edited, language, parsed: { ...parsed, tree: yield* parseTree(parser, edited, reusable) } }
}

/** The nodes around the character at an offset, from the inside out. */
export const nodesAt = ({ parsed }: Source, at: number): ReadonlyArray<SyntaxNode> => {
  const nodes: Array<SyntaxNode> = []
  for (let node = parsed?.tree.resolve(at, 1) ?? null; node; node = node.parent) nodes.push(node)
  return nodes
}

/** C++ has a `TemplateType` too, which is not a string. */
const isString = (text: string, { name, from }: SyntaxNodeRef): boolean =>
  STRINGS.has(name) && (name !== "TemplateType" || text[from] === "`")

export const isInString = (source: Source, at: number): boolean =>
  nodesAt(source, at).some((node) => isString(source.text, node))

export const commentAt = (source: Source, at: number): Span | undefined => {
  const comment = at < 0 ? undefined : nodesAt(source, at).findLast(({ name }) => COMMENTS.has(name))
  return comment && { start: comment.from, end: skipSpaceBack(source.text, comment.to) }
}

/** The first offset from here that is neither white space nor comment. */
export const nextCode = (source: Source, from: number): number => {
  let at = skipSpace(source.text, from)
  for (let comment = commentAt(source, at); comment; comment = commentAt(source, at)) {
    at = skipSpace(source.text, comment.end)
  }
  return at
}

/** The offset just after the last code before this one. */
export const previousCode = (source: Source, from: number): number => {
  let at = skipSpaceBack(source.text, from)
  for (let comment = commentAt(source, at - 1); comment; comment = commentAt(source, at - 1)) {
    at = skipSpaceBack(source.text, comment.start)
  }
  return at
}

/** The nodes that touch a span and pass a test. */
const nodesIn = ({ parsed }: Source, span: Span, test: (node: SyntaxNodeRef) => boolean): ReadonlyArray<SyntaxNode> => {
  const nodes: Array<SyntaxNode> = []
  parsed?.tree.iterate({
    from: span.start,
    to: span.end,
    enter: (cursor) => {
      if (test(cursor)) nodes.push(cursor.node)
    },
  })
  return nodes
}

/** Something that is missing at the span's end is marked at the code that follows. */
const errorsIn = (source: Source, { start, end }: Span): ReadonlyArray<SyntaxNode> =>
  nodesIn(source, { start, end: nextCode(source, end) }, ({ type }) => type.isError)

export const hasErrors = (source: Source, span: Span): boolean => errorsIn(source, span).length > 0

/** Counts the syntax errors in a span, and the constructs that begin in it and run on into the code after it. */
export const countSyntaxErrors = (source: Source, span: Span): number => {
  const following = nextCode(source, span.end)
  const runsOn = ({ type, from, to }: SyntaxNodeRef): boolean =>
    !type.isTop && span.start <= from && from < span.end && to > following
  return errorsIn(source, span).length + nodesIn(source, span, runsOn).length
}

/**
 * Whether the grammar is sure where the span's strings are. It may have failed on other syntax, but every string must be
 * whole, and no quotation mark that could begin a string of several lines may be left over.
 */
export const knowsStrings = (source: Source, span: Span): boolean => {
  const { text, parsed } = source
  if (!parsed) return false
  const strings = nodesIn(source, span, (node) => isString(text, node))
  const isWhole = (node: SyntaxNode): boolean =>
    span.start <= node.from && node.to <= span.end && !node.lastChild?.type.isError
  if (!strings.every(isWhole)) return false
  if (!hasErrors(source, span)) return true
  const isAccountedFor = (at: number): boolean =>
    nodesAt(source, at).some((node) => isString(text, node) || COMMENTS.has(node.name) || QUOTING.has(node.name))
  const marks = [...text.slice(span.start, span.end).matchAll(/["`]|'''/g)]
  return marks.every(({ index }) => isAccountedFor(span.start + index))
}
