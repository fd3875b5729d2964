/** Writes MathML as TeX. Symbols stay Unicode characters, which need no table and read as well. */
import type { Node } from "@mixmark-io/domino"
import { attribute, byName, childrenOf, elementsOf, isElement, isText, nameSet } from "./dom.ts"

/** The TeX of an element's children. */
type Parts = ReadonlyArray<string>
type Writer = (parts: Parts, element: Node) => string

const TEX_ENCODING = /^(?:(?:application|text)\/(?:x-)?)?(?:la)?tex$/i
const TOKENS = nameSet("mi mn mo mtext ms ci csymbol")
const FUNCTIONS = nameSet(
  "sin cos tan cot sec csc sinh cosh tanh arcsin arccos arctan log ln lg exp lim max min sup inf det dim gcd arg deg ker",
)
const TAKES_LIMITS = /^(?:[∑∏∐∫-∳⋀-⋃⨀-⨆]|\\(?:lim|max|min|sup|inf))$/

const FONTS = byName({
  "bold bold-italic": "\\mathbf",
  "double-struck": "\\mathbb",
  "script bold-script": "\\mathcal",
  "fraktur bold-fraktur": "\\mathfrak",
})
const ACCENTS_ABOVE = byName({
  "^ ˆ \u0302": "\\hat",
  "~ ˜ \u0303": "\\tilde",
  "¯ ˉ ‾ ― – \\_ \u0304 \u0305": "\\overline",
  "→ \u20d7": "\\vec",
  "˙ \u0307": "\\dot",
  "¨ \u0308": "\\ddot",
  "⏞": "\\overbrace",
})
const ACCENTS_BELOW = byName({ "\\_ ¯ ‾ ― – \u0332": "\\underline", "⏟": "\\underbrace" })

export const escapeTex = (text: string): string =>
  text.replace(/[\\{}$%#&_]/g, (character) => (character === "\\" ? "\\backslash " : `\\${character}`))

/** XHTML pages put a prefix before the name, as in `mml:mfrac`. */
const localName = ({ nodeName }: Node): string => nodeName.slice(nodeName.indexOf(":") + 1).toLowerCase()

const isAnnotation = (element: Node): boolean => localName(element).startsWith("annotation")

const isTexAnnotation = (element: Node): boolean =>
  isAnnotation(element) && TEX_ENCODING.test(attribute(element, "encoding")) && element.textContent.trim() !== ""

const partsOf = (element: Node): Array<Node> =>
  childrenOf(element).filter((node) =>
    isText(node) ? node.textContent.trim() : isElement(node) && !isAnnotation(node),
  )

const tokenTex = (name: string, text: string, variant?: string): string => {
  // Invisible operators, such as the "times" in 2x, and the zero-width space.
  const spaced = text.replace(/[\u2061-\u2064\u200b]/g, "").replace(/\s+/g, " ")
  const word = escapeTex(spaced.trim())
  if (name === "mtext") return word ? `\\text{${escapeTex(spaced)}}` : spaced
  if (name === "ms") return `\\text{"${word}"}`
  if (FUNCTIONS.has(word)) return `\\${word}`
  const font = FONTS.get(variant) ?? (/^[a-z]{2,}$/i.test(word) ? "\\mathrm" : undefined)
  return font ? `${font}{${word}}` : word
}

/** Longer than any command that is written here. */
const COMMAND_LENGTH = 16

/** Puts a space where two parts would read as one command, or as one number. */
const joinParts = (parts: Parts): string => {
  const written = parts.filter(Boolean)
  const spaced = written.map((part, index) => {
    const before = written[index - 1]?.slice(-COMMAND_LENGTH) ?? ""
    const joinsCommand = /\\[a-z]+$/i.test(before) && /^[\p{L}\d]/u.test(part)
    const joinsNumber = /\d$/.test(before) && /^\d/.test(part)
    return joinsCommand || joinsNumber ? ` ${part}` : part
  })
  return spaced.join("")
}

const scripts = (below = "", above = ""): string => (below && `_{${below}}`) + (above && `^{${above}}`)

/** Braces show how much of the text before a power or an index belongs to it. */
const withScripts = (base = "", below = "", above = ""): string => {
  const isOneUnit = /^(?:[\d.]+|.|\\[a-z]+(?:\{\w+\})?)$/iu.test(base) || /[)\]|]/.test(base.slice(-1))
  return (isOneUnit ? base : `{${base}}`) + scripts(below, above)
}

/** `mark` is the TeX that stands under or over the base. `accents` has the marks with a command of their own. */
const withMark = (base: string, mark: string, accents: typeof ACCENTS_ABOVE, command: string): string =>
  mark ? `${accents.get(mark) ?? `${command}{${mark}}`}{${base}}` : base

const underAndOver = (base = "", below = "", above = ""): string => {
  if (TAKES_LIMITS.test(base)) return base + scripts(below, above)
  const withBelow = withMark(base, below, ACCENTS_BELOW, "\\underset")
  return withMark(withBelow, above, ACCENTS_ABOVE, "\\overset")
}

/** The children are a base and pairs of scripts. The pairs after `mprescripts` stand before the base. */
const multiscripts: Writer = (parts, element) => {
  const pairs = (list: Parts): string =>
    list.flatMap((below, index) => (index % 2 === 0 ? [scripts(below, list[index + 1])] : [])).join("{}")
  const divider = partsOf(element).map(localName).indexOf("mprescripts")
  if (divider < 0) return withScripts(parts[0]) + pairs(parts.slice(1))
  return `{}${pairs(parts.slice(divider + 1))}${withScripts(parts[0])}${pairs(parts.slice(1, divider))}`
}

const fenced: Writer = (parts, element) => {
  const marks = [...(element.getAttribute("separators") ?? ",").replace(/\s/g, "")]
  const list = parts.map((part, index) =>
    index === 0 ? part : escapeTex(marks[index - 1] ?? marks.at(-1) ?? " ") + part,
  )
  return (
    escapeTex(element.getAttribute("open") ?? "(") + list.join("") + escapeTex(element.getAttribute("close") ?? ")")
  )
}

/** Without its line, it is a stack, as in a binomial coefficient. */
const fraction: Writer = ([above = "", below = ""], element) =>
  Number.parseFloat(attribute(element, "linethickness")) === 0
    ? `{${above} \\atop ${below}}`
    : `\\frac{${above}}{${below}}`

/** Content MathML names an operation, as an empty element, and then its operands. */
const application: Writer = ([operator, ...operands], { firstElementChild: first }) =>
  `${operator || `\\operatorname{${first ? localName(first) : ""}}`}(${operands.join(", ")})`

const matrix: Writer = (rows) => `\\begin{matrix} ${rows.filter(Boolean).join(" \\\\ ")} \\end{matrix}`

const WRITERS = byName<Writer>({
  mglyph: (_, element) => tokenTex("mtext", attribute(element, "alt")),
  mfrac: fraction,
  msqrt: (parts) => `\\sqrt{${joinParts(parts)}}`,
  mroot: ([base = "", index = ""]) => `\\sqrt[${index}]{${base}}`,
  msub: ([base, below]) => withScripts(base, below),
  msup: ([base, above]) => withScripts(base, "", above),
  msubsup: ([base, below, above]) => withScripts(base, below, above),
  mover: ([base, above]) => underAndOver(base, "", above),
  "munder munderover": (parts) => underAndOver(...parts),
  mmultiscripts: multiscripts,
  mfenced: fenced,
  menclose: (parts, element) => `\\enclose{${attribute(element, "notation") || "longdiv"}}{${joinParts(parts)}}`,
  "mtable mstack mlongdiv": matrix,
  mtr: (cells) => cells.join(" & "),
  mlabeledtr: ([label, ...cells]) => [...cells, label].join(" & "),
  mspace: (parts) => ` ${joinParts(parts)}`,
  mphantom: () => "",
  maction: (parts, element) => parts[Number(attribute(element, "selection") || 1) - 1] ?? "",
  apply: application,
  sep: () => ",",
})

export const toTex = (node: Node): string => {
  if (isText(node)) return tokenTex("mo", node.textContent)
  const annotation = elementsOf(node).find(isTexAnnotation)
  if (annotation) return annotation.textContent
  const name = localName(node)
  if (TOKENS.has(name) && !node.firstElementChild)
    return tokenTex(name, node.textContent, attribute(node, "mathvariant"))
  const parts = partsOf(node).map(toTex)
  return WRITERS.get(name)?.(parts, node) ?? joinParts(parts)
}
