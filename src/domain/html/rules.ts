/** Turndown's rules for prepared elements. They are looked up by name: its own list of filters is tried one by one. */
import type { Node } from "@mixmark-io/domino"
import Turndown from "turndown"
import { checkSize } from "./limits.ts"
import { codeBlock, codeSpan, escapeText, link, midLine } from "./markdown.ts"
import { CONVERTED } from "./prepare.ts"
import { replaceEach } from "./replace.ts"
import { cell, ROW, table } from "./table.ts"

type Rule = (content: string, node: Node) => string

const attribute = (node: Node, name: string): string => node.getAttribute(name) ?? ""
const oneLine = (text: string): string => text.replace(/\s+/g, " ").trim()
const block = (text: string): string => `\n\n${text}\n\n`
const line = (text: string): string => (text.startsWith("\n") ? "" : "\n") + text + (text.endsWith("\n") ? "" : "\n")
const indent = (text: string, by: string): string => replaceEach(text, /\n(?!\n)/g, () => `\n${by}`)

/** Markdown's marks cannot span blocks, so each line is wrapped on its own, after its prefix. Code and tables are not. */
const LINE = /^( *`{3,})[^`\n]*\n[\s\S]*?\n\1$|^(?! *\| |---$)((?:#+ |[ >]|- |\d+\. )*)(.*)/gm
const mark = (content: string, wrap: (words: string) => string): string => {
  if (!content.includes("\n")) return content && wrap(content)
  return content.replace(LINE, (whole, _fence, prefix, words) => (words ? prefix + wrap(words) : whole))
}
const between =
  (open: string, close = open): Rule =>
  (content) =>
    mark(
      content,
      (words) => open + (open.length > 1 ? words.replaceAll(open, "").replaceAll(close, "") : words) + close,
    )

const label = (node: Node): string => oneLine(node.getAttribute("alt") ?? attribute(node, "title"))
const code = (node: Node): string => attribute(node, "data-code").replace(/^\n+/, "").trimEnd()

const TEXT: Record<string, Rule> = {
  "WBR HR": (_, node) => node.getAttribute(CONVERTED) ?? (node.nodeName === "HR" ? block("---") : ""),
  BR: () => "\n",
  "HEAD TITLE CAPTION DETAILS DIALOG": (content) => block(content.trim()),
  "DIV DT DD SUMMARY LEGEND OPTION TEXTAREA": line,
  "BUTTON LABEL SELECT": (content, node) => (node.nextSibling?.nodeType === 1 ? `${content} ` : content),
  INPUT: (_, node) => (attribute(node, "type") === "checkbox" ? (node.hasAttribute("checked") ? "[x]" : "[ ]") : ""),
  "UL OL MENU": (content, node) => (node.parentNode?.nodeName === "LI" ? line : block)(content),
  LI: (content, node) => {
    const [bullet, text] = [attribute(node, "data-bullet"), content.trim()]
    return line(text && bullet + indent(text, " ".repeat(bullet.length)))
  },
  "TH TD": cell,
  TR: (content) => ROW + content,
  "THEAD TBODY TFOOT": (content) => content + ROW,
  TABLE: (content, node) => block(table(content, node, false)),
  "PRE XMP": (_, node) => block(code(node)),
  IMG: (_, node) => label(node),
  SUP: (content) => content && `^${content}`,
}

const MARKDOWN: Record<string, Rule> = {
  ...TEXT,
  "H1 H2 H3 H4 H5 H6": (content, node) => {
    const text = midLine(oneLine(content))
    return block(text && `${"#".repeat(Number(node.nodeName[1]))} ${text}`)
  },
  "B STRONG": between("**"),
  "I EM": between("*"),
  "S DEL STRIKE": between("~~"),
  SUB: between("<sub>", "</sub>"),
  SUP: between("<sup>", "</sup>"),
  BLOCKQUOTE: (content) =>
    block(
      content.trim() &&
        replaceEach(`\n${content.trim()}`, /\n\n?/g, (gap) => (gap === "\n" ? "\n> " : "\n>\n> ")).slice(1),
    ),
  "CODE KBD SAMP TT": (content, node) =>
    node.hasAttribute("data-split") ? content : content.trim() && codeSpan(node.textContent.trim()),
  "PRE XMP": (_, node) => block(code(node) && codeBlock(code(node), attribute(node, "data-language"))),
  TABLE: (content, node) => block(table(content, node, true)),
  A: (content, node) => {
    const url = attribute(node, "data-url")
    return url ? mark(content, (words) => link(words, url)) : content
  },
  IMG: (_, node) => {
    const [text, url] = [escapeText(label(node)), attribute(node, "data-url")]
    return url ? `!${link(text, url)}` : text
  },
  "IFRAME FRAME VIDEO AUDIO SOURCE EMBED": (content, node) => {
    const url = attribute(node, "data-url")
    return (url && link(escapeText(label(node) || node.nodeName.toLowerCase()), url)) + content
  },
}

/** Converts a detached element, and keeps the spaces and breaks at its edges. */
export const makeRender = (markdown: boolean): ((piece: Node) => string) => {
  const rules = new Map(
    Object.entries(markdown ? MARKDOWN : TEXT).flatMap(([names, rule]) =>
      names.split(" ").map((name) => [name, rule] as const),
    ),
  )
  let result = ""
  const replacement = (content: string, node: Node & { isBlock?: boolean }): string => {
    checkSize(content.length)
    if (node.parentNode?.parentNode)
      return rules.get(node.nodeName)?.(content, node) ?? (node.isBlock ? block(content) : content)
    // Taken here, since turndown would trim it, and in quadratic time where code has long runs of spaces.
    result = content
    return ""
  }
  const options = { rules: {}, defaultReplacement: replacement, blankReplacement: replacement }
  const turndown = new Turndown(options)
  turndown.escape = (text: string): string => {
    const spaced = text.replaceAll("\u00a0", " ")
    return markdown ? escapeText(spaced) : spaced
  }
  return (piece) => {
    const root = piece.ownerDocument.createElement("div")
    root.appendChild(piece)
    // Turndown copies its input to protect it, which a piece does not need.
    turndown.turndown(Object.defineProperty(root, "cloneNode", { value: () => root }))
    return result
  }
}
