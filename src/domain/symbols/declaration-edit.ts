/** Replacing, adding beside and deleting a declaration, so that the text around it keeps its shape. */

import { indentOf } from "../../text/reindent.ts"
import { masked, type Syntax } from "../../text/syntax.ts"
import { type Extent, endOfLine, startOfLine } from "./declaration.ts"
import type { TextEdit } from "./text-edits.ts"

export const ACTIONS = ["replace", "add_before", "add_after", "delete"] as const
export type Action = (typeof ACTIONS)[number]

/** The code at this indentation, but for its first line, which has none. Lines within a string are its value, and stay. */
const indented = (given: string, indent: string, syntax: Syntax): string => {
  const code = given
    .replace(/\r\n/g, "\n")
    .replace(/^\s*\n/, "")
    .trimEnd()
  const mask = masked(code, syntax)
  let at = 0
  let docstring = false
  const [first, ...rest] = code.split("\n").map((text) => {
    const inString = mask[at - 1] === '"'
    if (!inString)
      docstring =
        syntax === "python" && /^\s*r?("""|''')/.test(text) && /:\s*$/.test(mask.slice(Math.max(0, at - 200), at))
    at += text.length + 1
    return { text, fixed: text.trim() === "" || (inString && !docstring) }
  })
  const head = first?.text ?? ""
  const body = rest.filter(({ fixed }) => !fixed).map(({ text }) => text)
  // Text that was copied from its first word on has the file's indentation on all lines but the first.
  const copied =
    body.every((line) => line.startsWith(indent)) &&
    (!/[:{([=>,]\s*$/.test(mask.slice(0, head.length)) ||
      body.every((line) => indentOf(line) !== indent) ||
      /^[})\]]/.test(body.at(-1)?.slice(indent.length) ?? ""))
  const own = indentOf(head) || (copied ? indent : "")
  const moved = rest.map(({ text, fixed }) => (fixed || !text.startsWith(own) ? text : indent + text.slice(own.length)))
  return [head.trimStart(), ...moved].join("\n")
}

/** Adds the old declaration's `;` or `,` where the new one needs it and has none. */
const closed = (code: string, closer: string, syntax: Syntax, crowded: boolean): string => {
  const bare = masked(code, syntax).trimEnd()
  if (!/[;,]/.test(closer) || /[;,]$/.test(bare) || bare === "") return code
  const block =
    closer === ";" && bare.endsWith("}") && !crowded && !/^[^({]*(=|\b(struct|class|enum|union)\b[^({]*\{)/.test(bare)
  return block ? code : code.slice(0, bare.length) + closer + code.slice(bare.length)
}

const blankLines = (space: string): number => Math.max(0, space.split("\n").length - 2)

export const declarationEdit = (
  text: string,
  syntax: Syntax,
  { lead, start, end }: Extent,
  action: Action,
  replacement: string,
): TextEdit => {
  const [top, bottom] = [startOfLine(text, lead), endOfLine(text, end)]
  const indent = indentOf(text.slice(top, bottom))
  const opens = text.slice(top, lead).trim() === ""
  const after = text.slice(end, bottom)
  const ends = masked(after, syntax).trim() === "" || after.trim() === ";"
  const [above, below] = [text.slice(0, top).trimEnd().length, text.length - text.slice(bottom).trimStart().length]
  const [gapAbove, gapBelow] = [blankLines(text.slice(above, top)), blankLines(text.slice(bottom, below))]
  const closer = text[end - 1] ?? ""

  if (action === "delete") {
    if (!opens && ends) return { start: text.slice(0, lead).trimEnd().length, end: bottom, text: "" }
    if (!ends) return { start: lead, end: end + indentOf(after).length, text: "" }
    const following = startOfLine(text, below)
    const last = below === text.length || below - following < indent.length
    if (syntax === "python" && indent && last && masked(text.slice(0, top), syntax).trimEnd().endsWith(":")) {
      return { start: lead, end: bottom, text: "pass" }
    }
    // Of the blank lines around it, one side's remain.
    if (above > 0 && (last || gapAbove < gapBelow) && !/[:{(]/.test(text[above - 1] ?? "")) {
      return { start: endOfLine(text, above), end: bottom, text: "" }
    }
    const next = text.indexOf("\n", bottom) + 1 || text.length
    return { start: top, end: last ? next : following, text: "" }
  }

  const code = indented(replacement, indent, syntax)
  const fresh = closed(code, closer, syntax, !ends)
  // What follows on the line must not become part of a closing comment.
  const commented = masked(`${fresh} x`, syntax).endsWith(" ")
  const safe = !ends && commented ? `${fresh}\n${indent}` : fresh
  if (action === "replace") {
    const documented = masked(code, syntax).startsWith(" ")
    return { start: documented ? lead : start, end, text: safe }
  }
  const tall = code.includes("\n") || text.slice(start, end).includes("\n")
  const gap = `${"\n".repeat(1 + Math.min(2, Math.max(gapAbove, gapBelow, Number(tall))))}${indent}`
  if (action === "add_before") return { start: lead, end: lead, text: fresh + (opens ? gap : `\n${indent}`) }
  return ends ? { start: bottom, end: bottom, text: gap + fresh } : { start: end, end, text: `\n${indent}${safe}` }
}
