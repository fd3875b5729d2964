/**
 * Reads what KaTeX draws, for pages that leave out its MathML. Whatever stands above or below something else is a
 * layer of a "vlist", and these run from the bottom up: as plain text, a half would read 21.
 */
import type { Node } from "@mixmark-io/domino"
import { attribute, childrenOf, classTest, elementsOf, find, isElement, isText } from "../dom.ts"
import { group, type MathNode, token } from "./tex.ts"

interface Layer {
  readonly element: Node
  /** Above the baseline, in em. */
  readonly height: number
}

const isStack = classTest("vlist-t")
const isLayerList = classTest("vlist")
const isFraction = classTest("mfrac")
const isFractionLine = classTest("frac-line")
const isScripts = classTest("msupsub")
const isRoot = classTest("sqrt")
const isRootIndex = classTest("root katex-root")
const isTable = classTest("mtable")
const isRule = classTest("overline-line underline-line")
const isWords = classTest("text")
const isOperator = classTest("mop")
const FONTS = [
  { variant: "double-struck", test: classTest("mathbb") },
  { variant: "bold", test: classTest("mathbf") },
  { variant: "script", test: classTest("mathcal mathscr") },
  { variant: "fraktur", test: classTest("mathfrak") },
]
/** The stroke through a relation, as in "not equal", has a private code in KaTeX's fonts. */
const STROKE = "\ue020"

const styleNumber = (element: Node | null, pattern: RegExp): number =>
  Number(pattern.exec(element ? attribute(element, "style") : "")?.[1] ?? 0)

/** A layer starts with a strut of known height, and is moved up by that height and its own. */
const layersOf = (parent: Node): Array<Layer> => {
  const list = find(parent, isLayerList)
  return (list ? elementsOf(list) : []).map((element) => ({
    element,
    height: -styleNumber(element, /top:\s*(-?[\d.]+)/) - styleNumber(element.firstElementChild, /height:\s*([\d.]+)/),
  }))
}

const readLayer = (layer: Layer | undefined): MathNode | undefined => layer && readKatex(layer.element)

const readFraction = (element: Node): MathNode => {
  const layers = layersOf(element)
  const hasLine = layers.some((layer) => elementsOf(layer.element).some(isFractionLine))
  const fraction = group("mfrac", readLayer(layers.at(-1)), readLayer(layers[0]))
  return hasLine ? fraction : { ...fraction, attributes: { linethickness: "0" } }
}

const readScripts = (base: MathNode, element: Node): MathNode => {
  const layers = layersOf(element)
  const below = layers.find(({ height }) => height < 0)
  const above = layers.find(({ height }) => height >= 0)
  return group("msubsup", base, readLayer(below), readLayer(above))
}

const readRoot = (element: Node): MathNode => {
  const index = elementsOf(element).find(isRootIndex)
  const stack = elementsOf(element).find(isStack)
  const base = readLayer(stack && layersOf(stack)[0])
  return index ? group("mroot", base, readKatex(index)) : group("msqrt", base)
}

/** A table is drawn a column at a time, each from the top down. */
const readTable = (element: Node): MathNode => {
  const rows: Array<Array<MathNode>> = []
  for (const column of elementsOf(element)) {
    for (const [index, layer] of layersOf(column).entries()) {
      rows[index] ??= []
      rows[index].push(readKatex(layer.element))
    }
  }
  return { name: "mtable", children: rows.map((cells) => ({ name: "mtr", children: cells })) }
}

/** Limits and accents. The layer nearest the baseline is what they belong to. */
const readStack = (element: Node): MathNode => {
  const layers = layersOf(element)
  const distances = layers.map(({ height }) => Math.abs(height))
  const base = distances.indexOf(distances.reduce((least, distance) => Math.min(least, distance), Infinity))
  const parts = layers.map((layer) => readKatex(layer.element))
  if (parts.length < 2) return row(parts)
  return group("munderover", parts[base], row(parts.slice(0, base)), row(parts.slice(base + 1)))
}

const row = (parts: ReadonlyArray<MathNode>): MathNode => {
  const children = parts.filter((part) => part.text || part.children.length > 0)
  return children.length === 1 && children[0] ? children[0] : { name: "glyphs", children }
}

const readText = (text: string, parent: Node): MathNode => {
  if (text === STROKE) return token("tex", "\\not")
  const mathvariant = FONTS.find(({ test }) => test(parent))?.variant
  return { ...token("mi", text), attributes: { mathvariant } }
}

const readRow = (element: Node): MathNode => {
  let parts: Array<MathNode> = []
  for (const child of childrenOf(element)) {
    if (isText(child)) parts.push(readText(child.textContent, element))
    else if (isElement(child) && isScripts(child) && parts.at(-1)?.name !== "msubsup")
      parts = [readScripts(row(parts), child)]
    else if (isElement(child)) parts.push(readKatex(child))
  }
  return row(parts)
}

export const readKatex = (element: Node): MathNode => {
  // Wide accents, long arrows and tall brackets are paths with no name.
  if (element.nodeName === "svg") return token("mo", "?")
  // A phantom only takes up space.
  if (/color:\s*transparent/.test(attribute(element, "style"))) return row([])
  if (isRule(element)) return token("mo", "¯")
  if (isFraction(element)) return readFraction(element)
  if (isRoot(element)) return readRoot(element)
  if (isTable(element)) return readTable(element)
  if (isStack(element)) return readStack(element)
  if (isWords(element) && !find(element, isStack)) return token("mtext", element.textContent)
  if (isOperator(element) && !find(element, isStack)) return token("mo", element.textContent)
  return readRow(element)
}
