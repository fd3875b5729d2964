/** Fits another server's result into the room, so that what was JSON is still JSON. */

import { clipMiddle, head } from "../../domain/text/clip.ts"
import { isJson } from "../../domain/text/json.ts"
import type { Content } from "../../mcp/tool.ts"

/** JSON that is too long becomes an object that says so, and holds its start as a string. */
export const fitText = (text: string, room: number): string => {
  if (text.length <= room) return text
  if (!isJson(text)) return clipMiddle(text, room, (cut) => `\n... [${cut} characters truncated] ...\n`)
  const wrap = (size: number): string =>
    JSON.stringify({ truncated: true, characters: text.length, start: head(text, size) })
  let size = room
  while (size > 0 && wrap(size).length > room) size -= Math.ceil((wrap(size).length - room) / 6)
  return wrap(size)
}

const MIN_SHARE = 200

/** The room is for all the text together. Parts too many to share it are joined. */
export const fitContent = (content: ReadonlyArray<Content>, room: number): ReadonlyArray<Content> => {
  const texts = content.flatMap((part) => (part.type === "text" ? [part.text] : []))
  if (texts.reduce((sum, text) => sum + text.length, 0) <= room) return content
  const share = Math.floor(room / texts.length)
  if (share >= MIN_SHARE)
    return content.map((part) => (part.type === "text" ? { type: "text", text: fitText(part.text, share) } : part))
  const joined = texts.every(isJson) ? `[${texts.join(",")}]` : texts.join("\n")
  return [{ type: "text", text: fitText(joined, room) }, ...content.filter((part) => part.type !== "text")]
}
