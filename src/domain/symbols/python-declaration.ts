/**
 * Python's declarations, by its grammar. pyright has no selection ranges, gives a variable only the range of its name, and
 * lists a function once however often it is defined, as with overloads or a property's setter.
 */
import type { SyntaxNode } from "@lezer/common"
import type { Declared, Extent } from "./declaration.ts"
import { restOfLine, type Span } from "./lines.ts"
import { hasErrors, nodesAt, previousCode, type Source } from "./syntax.ts"

const DEFINITIONS = new Set(["FunctionDefinition", "ClassDefinition"])
const ASSIGNMENTS = new Set(["AssignStatement", "TypeDefinition"])

const textOf = ({ text }: Source, node: SyntaxNode | null | undefined): string =>
  node ? text.slice(node.from, node.to) : ""

const childrenOf = (node: SyntaxNode): ReadonlyArray<SyntaxNode> => {
  const children: Array<SyntaxNode> = []
  for (let child = node.firstChild; child; child = child.nextSibling) children.push(child)
  return children
}

const withDecorators = (definition: SyntaxNode): SyntaxNode =>
  definition.parent?.name === "DecoratedStatement" ? definition.parent : definition

/** A block's node takes in the comments and blank lines after it. */
const spanOf = (source: Source, node: SyntaxNode): Span => ({ start: node.from, end: previousCode(source, node.to) })

const fillsBlock = ({ parent }: SyntaxNode): boolean =>
  parent?.name === "Body" && childrenOf(parent).filter(({ name }) => name !== ":" && name !== "Comment").length === 1

/** The functions and classes of a scope, also those under `if` and `try`. */
const definitionsIn = (node: SyntaxNode): ReadonlyArray<SyntaxNode> =>
  childrenOf(node).flatMap((child) => {
    if (DEFINITIONS.has(child.name)) return [child]
    return child.name === "Body" || child.name.endsWith("Statement") ? definitionsIn(child) : []
  })

const isOverload = (source: Source, statement: SyntaxNode): boolean =>
  statement
    .getChildren("Decorator")
    .some((decorator) => textOf(source, decorator.getChildren("VariableName").at(-1)) === "overload")

const definitionExtents = (source: Source, symbol: Declared, scope: SyntaxNode): ReadonlyArray<Extent> =>
  definitionsIn(scope)
    .filter((definition) => textOf(source, definition.getChild("VariableName")) === symbol.chain.at(-1))
    .map((definition) => {
      const statement = withDecorators(definition)
      const isListed = definition.getChild("VariableName")?.from === symbol.nameAt
      // The server's range is exact, even for syntax that the grammar does not know.
      const { start, end } = isListed ? symbol : spanOf(source, statement)
      const isUnclear = !isListed && hasErrors(source, { start, end })
      return {
        start,
        end,
        obstacle: isUnclear ? "unclear" : undefined,
        isSignature: isOverload(source, statement),
        fillsBlock: fillsBlock(statement) && spanOf(source, statement).end === end,
      }
    })

/** Whether the name is all that the statement assigns to, alone or as the last part of `self.name`. */
const isOnlyTarget = (statement: SyntaxNode, name: SyntaxNode): boolean => {
  if (statement.name === "TypeDefinition") return statement.getChild("VariableName")?.from === name.from
  const target = statement.firstChild
  const isFirst = target?.to === name.to && ["TypeDef", "AssignOp"].includes(target.nextSibling?.name ?? "")
  return isFirst && statement.getChildren("AssignOp").length <= 1
}

const variableExtent = (source: Source, symbol: Declared): Extent => {
  const nodes = nodesAt(source, symbol.nameAt)
  const statement = nodes.find(({ name }) => ASSIGNMENTS.has(name))
  if (!statement || !nodes[0] || !isOnlyTarget(statement, nodes[0])) return { ...symbol, obstacle: "shared" }
  const span = spanOf(source, statement)
  if (hasErrors(source, span)) return { ...span, obstacle: "unclear" }
  const rest = restOfLine(source.text, span.end)
  if (rest.trimStart().startsWith(";")) return { ...span, end: span.end + rest.indexOf(";") + 1, separator: ";" }
  return { ...span, fillsBlock: fillsBlock(statement) }
}

export const pythonExtents = (source: Source, symbol: Declared): ReadonlyArray<Extent> => {
  if (symbol.start === symbol.nameAt) return [variableExtent(source, symbol)]
  const nodes = nodesAt(source, symbol.nameAt)
  const outer = nodes.filter(({ name }) => DEFINITIONS.has(name))[1]
  const scope = outer ?? nodes.at(-1)
  const extents = scope ? definitionExtents(source, symbol, scope) : []
  return extents.some(({ start }) => start === symbol.start) ? extents : [{ start: symbol.start, end: symbol.end }]
}
