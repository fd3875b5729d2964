/** What a fact refers to: `[[links]]`, `key:: value`, `#tags` and names. */
import { STOP_WORDS } from "./english.ts"

export interface References {
  readonly links: ReadonlyArray<string>
  readonly tags: ReadonlyArray<string>
  readonly properties: ReadonlyArray<readonly [key: string, value: string]>
  readonly names: ReadonlyArray<string>
}

/** The limit for each kind in one fact, so that a fact's part of the graph always fits a page. */
const MAX_REFERENCES = 32

const LINK = /\[\[([^[\]\n|#]{1,200})(?:[|#][^[\]\n]{0,200})?\]\]/g
const TAG = /(?<![^\s(,])#([\p{L}_][\p{L}\p{M}\p{N}_/-]{0,80})/gu
const PROPERTY = /^([\p{L}\p{N}_ -]{1,60}):: +(.{1,200})/gmu
const NAME = /(?<![\p{L}\p{N}#])\p{Lu}[\p{L}\p{M}\p{N}]{1,40}(?: \p{Lu}[\p{L}\p{M}\p{N}]{1,40}){0,3}/gu

const distinct = (found: Array<string>): Array<string> => [...new Set(found)].filter(Boolean).slice(0, MAX_REFERENCES)

const nameIn = (phrase: string): string =>
  phrase
    .split(" ")
    .filter((word) => !STOP_WORDS.has(word.toLowerCase()))
    .join(" ")

export const referencesOf = (text: string, code: boolean): References => {
  const prose = code ? "" : text.replace(/`[^`\n]*`/g, "`")
  // Testing first saves most facts the cost of an iterator.
  const matches = (pattern: RegExp): Array<RegExpExecArray> =>
    prose.search(pattern) < 0 ? [] : [...prose.matchAll(pattern)]
  const captured = (pattern: RegExp): Array<string> => matches(pattern).map((match) => match[1] ?? "")
  return {
    links: distinct(captured(LINK).map((target) => target.trim())),
    tags: distinct(captured(TAG).map((tag) => tag.toLowerCase())),
    properties: matches(PROPERTY).map(([, key = "", value = ""]) => [key.trim(), value.trim()] as const),
    names: distinct((prose.replace(LINK, "[]").match(NAME) ?? []).map(nameIn)),
  }
}

/** A path or a link's target, as the two are compared. */
export const linkKey = (path: string): string => path.toLowerCase().replace(/\.(?:md|markdown)$/, "")

export const linkName = (path: string): string => linkKey(path.slice(path.lastIndexOf("/") + 1))
