/** Writes a MathML tree as TeX. Symbols stay Unicode characters, which need no table and read as well. */
import { byName, nameSet } from "../dom.ts"

export interface MathNode {
  /** A MathML element's name, or `tex` for text that is TeX already, or `glyphs` for a row that may split a number. */
  readonly name: string
  readonly children: ReadonlyArray<MathNode>
  /** Of a token, such as `mi` or `mn`. */
  readonly text?: string
  readonly attributes?: Readonly<Record<string, string | undefined>>
}

/** The TeX of an element's children. */
type Parts = ReadonlyArray<string>
type Writer = (parts: Parts, node: MathNode) => string

export const token = (name: string, text: string): MathNode => ({ name, text, children: [] })
export const group = (name: string, ...children: Array<MathNode | undefined>): MathNode => ({
  name,
  children: children.map((child) => child ?? token("mi", "")),
})

export const TOKENS = nameSet("mi mn mo mtext ms ci csymbol")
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
  "¯ ˉ ‾ ― – _ \u0304 \u0305": "\\overline",
  "→ \u20d7": "\\vec",
  "˙ \u0307": "\\dot",
  "¨ \u0308": "\\ddot",
  "⏞": "\\overbrace",
})
const ACCENTS_BELOW = byName({ "_ ¯ ‾ ― – \u0332": "\\underline", "⏟": "\\underbrace" })

const escapeTex = (text: string): string =>
  text.replace(/[\\{}$%#&_]/g, (character) => (character === "\\" ? "\\backslash " : `\\${character}`))

const tokenTex = ({ name, text = "", attributes }: MathNode): string => {
  // Invisible operators, such as the "times" in 2x, and the zero-width space.
  const spaced = text.replace(/[\u2061-\u2064\u200b]/g, "").replace(/\s+/g, " ")
  const word = escapeTex(spaced.trim())
  if (name === "mtext") return word ? `\\text{${escapeTex(spaced)}}` : spaced
  if (name === "ms") return `\\text{"${word}"}`
  if (FUNCTIONS.has(word)) return `\\${word}`
  const font = FONTS.get(attributes?.mathvariant) ?? (/^[a-z]{2,}$/i.test(word) ? "\\mathrm" : undefined)
  return font ? `${font}{${word}}` : word
}

/** Longer than any command that is written here. */
const COMMAND_LENGTH = 16

/** Puts a space where two parts would read as one command, or as one number. */
const joinParts = (parts: ReadonlyArray<string>, separateNumbers = true): string => {
  const written = parts.filter(Boolean)
  const spaced = written.map((part, index) => {
    const before = written[index - 1]?.slice(-COMMAND_LENGTH) ?? ""
    const joinsCommand = /\\[a-z]+$/i.test(before) && /^[\p{L}\d]/u.test(part)
    const joinsNumber = separateNumbers && /\d$/.test(before) && /^\d/.test(part)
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

const under = (base: string, below: string, mark?: MathNode): string => {
  if (!below) return base
  const command = ACCENTS_BELOW.get(mark?.text?.trim()) ?? `\\underset{${below}}`
  return `${command}{${base}}`
}

const over = (base: string, above: string, mark?: MathNode): string => {
  if (!above) return base
  const command = ACCENTS_ABOVE.get(mark?.text?.trim()) ?? `\\overset{${above}}`
  return `${command}{${base}}`
}

/** For `munder` too, which has nothing above. */
const underAndOver: Writer = ([base = "", below = "", above = ""], { children }) =>
  TAKES_LIMITS.test(base) ? base + scripts(below, above) : over(under(base, below, children[1]), above, children[2])

/** The children are a base and pairs of scripts. The pairs after `mprescripts` stand before the base. */
const multiscripts: Writer = (parts, { children }) => {
  const pairs = (list: Parts): string =>
    list.flatMap((below, index) => (index % 2 === 0 ? [scripts(below, list[index + 1])] : [])).join("{}")
  const divider = children.findIndex(({ name }) => name === "mprescripts")
  if (divider < 0) return withScripts(parts[0]) + pairs(parts.slice(1))
  return `{}${pairs(parts.slice(divider + 1))}${withScripts(parts[0])}${pairs(parts.slice(1, divider))}`
}

const fenced: Writer = (parts, { attributes = {} }) => {
  const { open = "(", close = ")", separators = "," } = attributes
  const marks = [...separators.replace(/\s/g, "")]
  const list = parts.map((part, index) =>
    index === 0 ? part : escapeTex(marks[index - 1] ?? marks.at(-1) ?? " ") + part,
  )
  return escapeTex(open) + list.join("") + escapeTex(close)
}

/** Without its line, it is a stack, as in a binomial coefficient. */
const fraction: Writer = ([above = "", below = ""], { attributes }) =>
  Number.parseFloat(attributes?.linethickness ?? "") === 0 ? `{${above} \\atop ${below}}` : `\\frac{${above}}{${below}}`

/** Content MathML names an operation, as an empty element, and then its operands. */
const application: Writer = ([operator, ...operands], { children }) =>
  `${operator || `\\operatorname{${children[0]?.name ?? ""}}`}(${operands.join(", ")})`

const matrix: Writer = (rows) => `\\begin{matrix} ${rows.filter(Boolean).join(" \\\\ ")} \\end{matrix}`

const WRITERS = byName<Writer>({
  glyphs: (parts) => joinParts(parts, false),
  mfrac: fraction,
  msqrt: (parts) => `\\sqrt{${joinParts(parts)}}`,
  mroot: ([base = "", index = ""]) => `\\sqrt[${index}]{${base}}`,
  msub: ([base, below]) => withScripts(base, below),
  msup: ([base, above]) => withScripts(base, "", above),
  msubsup: ([base, below, above]) => withScripts(base, below, above),
  mover: ([base = "", above = ""], { children }) => over(base, above, children[1]),
  "munder munderover": underAndOver,
  mmultiscripts: multiscripts,
  mfenced: fenced,
  menclose: (parts, { attributes }) => `\\enclose{${attributes?.notation ?? "longdiv"}}{${joinParts(parts)}}`,
  "mtable mstack mlongdiv": matrix,
  mtr: (cells) => cells.join(" & "),
  mlabeledtr: ([label, ...cells]) => [...cells, label].join(" & "),
  mspace: (parts) => ` ${joinParts(parts)}`,
  mphantom: () => "",
  maction: (parts, { attributes }) => parts[Number(attributes?.selection ?? 1) - 1] ?? "",
  apply: application,
  sep: () => ",",
})

export const toTex = (node: MathNode): string => {
  if (node.name === "tex") return node.text ?? ""
  if (node.text !== undefined) return tokenTex(node)
  const parts = node.children.map(toTex)
  return WRITERS.get(node.name)?.(parts, node) ?? joinParts(parts)
}
