/** Finds a page's formulas, and gives each once, as TeX between dollar signs. */
import type { Node } from "@mixmark-io/domino"
import { attribute, classTest, find, nameSet } from "../dom.ts"
import { readKatex } from "./katex.ts"
import { readMathJax } from "./mathjax.ts"
import { isMathml, readMathml } from "./mathml.ts"
import { toTex } from "./tex.ts"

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
const isKatex = classTest("katex")
const isKatexDisplay = classTest("katex-display")
const isWikiFormula = classTest("mwe-math-element")
const hasFormulaClass = classTest(`katex mwe-math-element ${MATHJAX_2}`)
const hasSourceClass = classTest("math arithmatex math-tex math-container")
const TEX_HOLDERS = nameSet("SPAN DIV P")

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
  const tex = attribute(math, "data-latex") || toTex(readMathml(math)).trim() || attribute(math, "alttext")
  return formula(tex, attribute(math, "display") === "block")
}

const fromMathJax = (container: Node): Formula => {
  const tex = find(container, (element) => element.hasAttribute("data-latex"))?.getAttribute("data-latex")
  return formula(tex ?? toTex(readMathJax(container)), attribute(container, "display") === "true")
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
  if (element.nodeName === "MJX-CONTAINER") return fromMathJax(element)
  const parent = element.parentNode
  if (isKatex(element)) return formula(toTex(readKatex(element)), parent !== null && isKatexDisplay(parent))
  const image = isWikiFormula(element) ? find(element, ({ nodeName }) => nodeName === "IMG") : undefined
  return image && formula(attribute(image, "alt"), false)
}
