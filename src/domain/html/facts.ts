/**
 * What the conversion has learned about an element. These are not attributes: a page could set those itself, and
 * they are slow to write.
 */
import type { Node } from "@mixmark-io/domino"
import type { Measure } from "./measure.ts"
import type { Script } from "./sup-sub.ts"

export interface Facts {
  /** Of a node that stands in for a piece that is already converted: the piece's text. */
  converted?: string
  /** Of a formula or a code block: the text to write as it is. */
  verbatim?: string
  /** Of a code block. Once set, the element stays a code block, even when the signs of it have been replaced. */
  language?: string
  hasCodeElement?: boolean
  /** Of a code element whose content has code elements or a code block of its own. */
  isSplit?: boolean
  /** Of a link, image or frame: its target, if a reader can follow it. */
  url?: string
  isPermalink?: boolean
  /** Of a link or cell: the labels of the icons in it. */
  icons?: string
  /** Of a list item. */
  bullet?: string
  /** Of a numbered list. */
  nextNumber?: number
  /** Of an element that is written without its marks, such as bold text inside bold text. */
  hasNoMarks?: boolean
  /** Of a superscript or subscript. */
  script?: Script
  /** Of a table that holds headings, code blocks or tables. */
  hasSections?: boolean
  /** Of a table that only puts line numbers beside code. */
  hasGutter?: boolean
  /** Of an element that the URL's fragment names. */
  isTarget?: boolean
  /** Of an element that may be left out of the main content: its number. */
  region?: number
  /** Of an element that has not ended: what its ended children held. */
  measure?: Measure
}

const NONE: Readonly<Facts> = {}

export const factsOf = (node: Node & { facts?: Facts }): Readonly<Facts> => node.facts ?? NONE

export const addFacts = (node: Node & { facts?: Facts }, facts: Facts): void => {
  node.facts = node.facts ? Object.assign(node.facts, facts) : facts
}

export const isConverted = (node: Node): boolean => factsOf(node).converted !== undefined
