/** Turndown's rules for prepared elements. They are looked up by name: its own list of filters is tried one by one. */
import type { Node } from "@mixmark-io/domino"
import Turndown from "turndown"
import { attribute, byName, oneLine } from "./dom.ts"
import { factsOf } from "./facts.ts"
import { withTarget } from "./fragment.ts"
import { labelOf, missingLabel } from "./icons.ts"
import { checkSize } from "./limits.ts"
import { codeBlock, codeSpan, escapeText, link, unescapeLineStart } from "./markdown.ts"
import { markRegion } from "./marks.ts"
import { VERBATIM } from "./prepare.ts"
import { replaceEach, trimBlocks } from "./replace.ts"
import { withSign } from "./sup-sub.ts"
import { cell, ROW, table } from "./table.ts"

type Rule = (content: string, node: Node) => string

const block = (text: string): string => `\n\n${text}\n\n`
const ownLine = (text: string): string => (text.startsWith("\n") ? "" : "\n") + text + (text.endsWith("\n") ? "" : "\n")
const indent = (text: string, by: string): string => replaceEach(text, /\n(?!\n)/g, () => `\n${by}`)
const quote = (text: string): string =>
  text && `> ${replaceEach(text, /\n\n?/g, (gap) => (gap === "\n" ? "\n> " : "\n>\n> "))}`

/** Markdown's marks cannot span blocks, so each line is wrapped on its own, after its prefix. Code and tables are not. */
const LINE = /^( *`{3,})[^`\n]*\n[\s\S]*?\n\1$|^(?! *\| |---$)((?:#+ |[ >]|- |\d+\. )*)(.*)/gm
const wrapEachLine = (content: string, wrap: (words: string) => string): string => {
  if (!content.includes("\n")) return content && wrap(content)
  return content.replace(LINE, (whole, _fence, prefix, words) => (words ? prefix + wrap(words) : whole))
}
const wrapIn =
  (mark: string): Rule =>
  (content, node) =>
    factsOf(node).hasNoMarks ? content : wrapEachLine(content, (words) => mark + words + mark)

const code = (node: Node): string => (factsOf(node).verbatim ?? "").replace(/^\s*\n/, "").trimEnd()

/** A field's value is often there to be copied, as a command or an address is. */
const input = (node: Node): string => {
  const type = attribute(node, "type").toLowerCase()
  if (type === "checkbox") return node.hasAttribute("checked") ? "[x]" : "[ ]"
  const value = ["", "text", "url", "number"].includes(type) ? oneLine(attribute(node, "value")) : ""
  return value && `[${value}]`
}

/** Keeps the labels of pictures that stand side by side from reading as one word. */
const withSpaceAfter = (label: string, node: Node): string =>
  label && node.nextSibling?.nodeName === node.nodeName ? `${label} ` : label

const supSub: Rule = (content, node) => {
  const { script } = factsOf(node)
  return script ? withSign(script, content) : content
}

const supSubInMarkdown: Rule = (content, node) => {
  const tag = factsOf(node).script?.tag
  return tag ? wrapEachLine(content, (words) => `<${tag}>${words}</${tag}>`) : content
}

const TEXT: Record<string, Rule> = {
  "WBR HR": (_, node) => factsOf(node).converted ?? (node.nodeName === "HR" ? block("---") : ""),
  [VERBATIM]: (_, node) => factsOf(node).verbatim ?? "",
  BR: () => "\n",
  "HEAD TITLE CAPTION DETAILS DIALOG": (content) => block(trimBlocks(content)),
  "DIV DT DD SUMMARY LEGEND OPTION TEXTAREA": ownLine,
  "BUTTON LABEL SELECT": (content, node) => (node.nextSibling?.nodeType === 1 ? `${content} ` : content),
  INPUT: (_, node) => input(node),
  "UL OL MENU": (content, node) => (node.parentNode?.nodeName === "LI" ? ownLine : block)(content),
  LI: (content, node) => {
    const { bullet = "" } = factsOf(node)
    const text = trimBlocks(content)
    return ownLine(text && bullet + indent(text, " ".repeat(bullet.length)))
  },
  "TH TD": (content, node) => cell(missingLabel(content, node) || content, node),
  TR: (content) => ROW + content,
  "THEAD TBODY TFOOT": (content) => content + ROW,
  TABLE: (content, node) => block(table(content, node, false)),
  "PRE XMP": (_, node) => block(code(node)),
  A: (content, node) => withSpaceAfter(missingLabel(content, node), node) || content,
  IMG: (_, node) => withSpaceAfter(labelOf(node), node),
  "SUP SUB SPAN": supSub,
  // Without its marks, a withdrawn price or rule would read as one that holds.
  "S DEL STRIKE": wrapIn("~~"),
}

const MARKDOWN: Record<string, Rule> = {
  ...TEXT,
  "H1 H2 H3 H4 H5 H6": (content, node) => {
    const text = unescapeLineStart(oneLine(content))
    return block(text && `${"#".repeat(Number(node.nodeName[1]))} ${text}`)
  },
  "B STRONG": wrapIn("**"),
  "I EM": wrapIn("*"),
  "SUP SUB SPAN": supSubInMarkdown,
  INPUT: (_, node) => escapeText(input(node)),
  "TH TD": (content, node) => cell(escapeText(missingLabel(content, node)) || content, node),
  BLOCKQUOTE: (content) => block(quote(content.trim())),
  "CODE KBD SAMP TT": (content, node) =>
    factsOf(node).isSplit ? content : content.trim() && codeSpan(node.textContent.trim()),
  "PRE XMP": (_, node) => block(code(node) && codeBlock(code(node), factsOf(node).language ?? "")),
  TABLE: (content, node) => block(table(content, node, true)),
  A: (content, node) => {
    const { url = "" } = factsOf(node)
    const text = escapeText(missingLabel(content, node)) || content
    return url ? wrapEachLine(text, (words) => link(words, url)) : text
  },
  IMG: (_, node) => {
    const { url } = factsOf(node)
    const text = escapeText(labelOf(node))
    return url ? `!${link(text, url)}` : text
  },
  "IFRAME FRAME VIDEO AUDIO SOURCE EMBED": (content, node) => {
    const { url = "" } = factsOf(node)
    return (url && link(escapeText(labelOf(node) || node.nodeName.toLowerCase()), url)) + content
  },
}

/** Converts a detached element, and keeps the spaces and breaks at its edges. */
export const makeRender = (markdown: boolean, hasTarget: boolean): ((piece: Node) => string) => {
  const rules = byName(markdown ? MARKDOWN : TEXT)
  let result = ""
  const convert = (content: string, node: Node & { isBlock?: boolean }): string =>
    rules.get(node.nodeName)?.(content, node) ?? (node.isBlock ? block(content) : content)
  const convertAndMark: Rule = (content, node) => {
    const text = hasTarget ? withTarget(content, node, convert) : convert(content, node)
    const { region } = factsOf(node)
    return region === undefined ? text : markRegion(text, region)
  }
  const replacement: Rule = (content, node) => {
    checkSize(content.length)
    const isInsidePiece = node.parentNode?.parentNode
    if (isInsidePiece) return convertAndMark(content, node)
    // Taken here, since turndown would trim it, and in quadratic time where code has long runs of spaces.
    result = content
    return ""
  }
  const options = { rules: {}, defaultReplacement: replacement, blankReplacement: replacement }
  const turndown = new Turndown(options)
  turndown.escape = (text: string): string => {
    const plain = text.replaceAll("\u00a0", " ")
    return markdown ? escapeText(plain) : plain
  }
  return (piece) => {
    const root = piece.ownerDocument.createElement("div")
    root.appendChild(piece)
    // Turndown copies its input to protect it, which a piece does not need.
    turndown.turndown(Object.defineProperty(root, "cloneNode", { value: () => root }))
    return result
  }
}
