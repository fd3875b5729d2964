/**
 * Marks in converted text. A page is converted in pieces, and only its end shows which parts are not its content. So
 * those parts, and the place of the URL's fragment, are first marked. A mark is a lone surrogate, which no page holds.
 */
import { trimBlocks } from "./replace.ts"

export const TARGET = "\udfff"
const REGION_START = "\udffe"
const REGION_END = "\udffd"
/** With the `u` flag, half of a real pair does not match. */
const TARGETS = /\udfff/gu
const REGION_MARKS = /\udffe(\d+);|\udffd/gu

export const withoutTargets = (text: string): string => text.replace(TARGETS, "")

/** -1 if the text has no such mark. */
export const targetIndex = (text: string): number => text.search(TARGETS)

/** The marks go inside the space at the edges, so that the text joins its neighbours as it would without them. */
export const markRegion = (text: string, id: number): string => {
  const body = text.trim()
  if (!body) return text
  const start = text.length - text.trimStart().length
  return `${text.slice(0, start)}${REGION_START}${id};${body}${REGION_END}${text.slice(start + body.length)}`
}

export interface Cut {
  readonly text: string
  /** How many characters were left out. */
  readonly leftOut: number
}

/** Removes the marks of all regions, and the text of those that are left out. */
export const cutRegions = (marked: string, isLeftOut: (id: number) => boolean): Cut => {
  const parts: Array<string> = []
  let part = ""
  let from = 0
  let leftOut = 0
  /** How many regions are open, from the outermost that is left out. */
  let depth = 0
  for (const { 0: mark, 1: id, index } of marked.matchAll(REGION_MARKS)) {
    if (depth === 0) part += marked.slice(from, index)
    else leftOut += index - from
    from = index + mark.length
    if (depth > 0) {
      depth += id ? 1 : -1
    } else if (id && isLeftOut(Number(id))) {
      depth = 1
      parts.push(part)
      part = ""
    }
  }
  parts.push(part + marked.slice(from))
  return { text: parts.map(trimBlocks).filter(Boolean).join("\n\n"), leftOut }
}
