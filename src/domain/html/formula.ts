/** Finds a page's formulas, and gives each once, as TeX between dollar signs. */
import type { Node } from "@mixmark-io/domino"
import { attribute, childrenOf, classTest, find, isElement, isText, nameSet, oneLine } from "./dom.ts"
import { escapeTex, toTex } from "./mathml.ts"

export interface Formula {
  /** Empty for a second copy of a formula. */
  readonly text: string
  /** Whether it stands on lines of its own. */
  readonly display: boolean
}

/** What MathJax 2 puts before the script that holds the formula. */
const MATHJAX_2 = "MathJax MathJax_Preview MathJax_Display MathJax_SVG MathJax_SVG_Display MathJax_CHTML MJXc-display"
const isMathJax2 = classTest(MATHJAX_2)
const isMathJax2Preview = classTest("MathJax_Preview")
const isSpace = classTest("mspace")
const isKatexDisplay = classTest("katex-display")
const isWikiFormula = classTest("mwe-math-element")
const hasFormulaClass = classTest(`katex mwe-math-element ${MATHJAX_2}`)
const hasSourceClass = classTest("math arithmatex math-tex math-container")
const TEX_HOLDERS = nameSet("SPAN DIV P")

/** KaTeX's classes for signs that stand on one line, in the default font. */
const PLAIN_CLASS = /^(?:(?:katex-)?(?:html|base|strut)|katex|m(?:ord|athnormal|bin|rel|open|close|punct|space))$/

const isMathml = ({ nodeName }: Node): boolean => nodeName === "math" || nodeName.endsWith(":MATH")

const isTexScript = (element: Node | null): boolean =>
  element?.nodeName === "SCRIPT" && attribute(element, "type").startsWith("math/tex")

/** Whether the element may hold one formula, often in several forms. It must then be read whole. */
export const isFormula = (element: Node): boolean => {
  const name = element.nodeName
  if (name === "SPAN" || name === "DIV") return hasFormulaClass(element)
  if (name === "SCRIPT") return isTexScript(element)
  return name === "MJX-CONTAINER" || isMathml(element)
}

/** Whether the element's text is TeX that a script would draw. */
export const holdsTex = (element: Node): boolean => {
  const name = element.nodeName
  return TEX_HOLDERS.has(name) ? hasSourceClass(element) : name === "MATH-RENDERER"
}

const formula = (tex: string, display: boolean): Formula => {
  const sign = display ? "$$" : "$"
  // A space after a backslash is a command.
  const trimmed = tex.trim().endsWith("\\") ? `${tex.trim()} ` : tex.trim()
  return { text: trimmed && sign + trimmed + sign, display }
}

const fromMathml = (math: Node): Formula => {
  const tex = attribute(math, "data-latex") || toTex(math).trim() || attribute(math, "alttext")
  return formula(tex, attribute(math, "display") === "block")
}

/** A part of a drawing whose text alone would mislead: a half is drawn as 2 and then 1, and a phantom is transparent. */
const needsLayout = (element: Node): boolean =>
  !attribute(element, "class")
    .split(" ")
    .every((name) => PLAIN_CLASS.test(name)) || attribute(element, "style").includes("color")

const plainTex = (node: Node): string => {
  if (!isElement(node)) return isText(node) ? escapeTex(node.textContent) : ""
  return isSpace(node) ? " " : childrenOf(node).map(plainTex).join("")
}

/** For what KaTeX or MathJax drew, with no MathML beside it. TeX that is rebuilt from a layout could be wrong. */
const fromDrawing = (drawing: Node): Formula => {
  const parent = drawing.parentNode
  const display = attribute(drawing, "display") === "true" || (parent !== null && isKatexDisplay(parent))
  const source = find(drawing, (element) => element.hasAttribute("data-latex"))
  if (source) return formula(attribute(source, "data-latex"), display)
  if (!find(drawing, needsLayout)) return formula(plainTex(drawing), display)
  return { text: `[formula: ${oneLine(attribute(drawing, "aria-label")) || "only drawn, not readable"}]`, display }
}

const isCopy = (element: Node): boolean => {
  const next = element.nextElementSibling
  if (!next || element.nodeName === "MJX-CONTAINER" || !isMathJax2(element)) return false
  return isTexScript(next) || (isMathJax2Preview(element) && isMathJax2(next))
}

/** Undefined for any other element. */
export const formulaOf = (element: Node): Formula | undefined => {
  if (!isFormula(element)) return undefined
  if (isTexScript(element)) return formula(element.textContent, attribute(element, "type").includes("mode=display"))
  if (isCopy(element)) return formula("", false)
  const math = isMathml(element) ? element : find(element, isMathml)
  if (math) return fromMathml(math)
  if (isWikiFormula(element)) {
    const image = find(element, ({ nodeName }) => nodeName === "IMG")
    return image && formula(attribute(image, "alt"), false)
  }
  // MathJax 2 has its classes on wrappers and previews too.
  const isDrawing = !isMathJax2(element) || attribute(element, "id").endsWith("-Frame")
  return isDrawing && element.firstElementChild ? fromDrawing(element) : undefined
}
