/** Turns text into search terms. Facts and queries are treated alike, and no character has a special meaning. */
import { stem } from "porter2"
import { BASE_FORMS, MONTHS, STOP_WORDS } from "./english.ts"

const MAX_TERM_LENGTH = 80
/** Keeps a stop word apart from a stem that is spelled like it. */
const STOP_MARK = "_"

const UNSPACED_SCRIPTS = ["Han", "Hiragana", "Katakana", "Hangul", "Thai", "Lao", "Khmer", "Myanmar"]
const UNSPACED = `[[\\p{L}\\p{M}]&&[${UNSPACED_SCRIPTS.map((script) => `\\p{sc=${script}}`).join("")}ー]]`
const LETTER = `[[\\p{L}\\p{N}\\p{M}]--${UNSPACED}]`
const TOKEN = new RegExp(
  `${UNSPACED}{1,1000}|${LETTER}{1,1000}(?:[_.\\/\\\\\\-]{1,2}${LETTER}{1,1000}){0,30}(?:\\+\\+|#(?!${LETTER}))?|\\p{Extended_Pictographic}`,
  "gv",
)
const UNSPACED_RUN = new RegExp(`^${UNSPACED}`, "v")
/** Most words, which need no splitting or folding. */
const PLAIN_WORD = /^[A-Za-z][a-z]{0,40}$/
const CAMEL_CASE_BREAK = /(?<=[\p{Ll}\p{N}])(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll}{2})/u
const ISO_DATE = /^(\d{4})-(0[1-9]|1[0-2])-(\d\d)(?:T|$)/
const PLAIN_LETTERS: Readonly<Record<string, string>> = {
  ß: "ss",
  æ: "ae",
  œ: "oe",
  ø: "o",
  ł: "l",
  đ: "d",
  ı: "i",
  ς: "σ",
}

const withoutAccents = (text: string): string =>
  text
    .normalize("NFKD")
    .replace(/[\u0300-\u036f]|\ufe0f|\u00ad/g, "")
    .normalize("NFC")

const stemOf = (lower: string): string =>
  STOP_WORDS.has(lower) ? STOP_MARK + lower : stem(BASE_FORMS.get(lower) ?? lower)

const termOf = (word: string): string => {
  const lower = word
    .slice(0, MAX_TERM_LENGTH)
    .toWellFormed()
    .toLowerCase()
    .replace(/[ßæœøłđıς]/g, (letter) => PLAIN_LETTERS[letter] ?? letter)
  return /^\d+(?:st|nd|rd|th)$/.test(lower) ? lower.slice(0, -2) : stemOf(lower)
}

export const isStopWord = (term: string): boolean => term.startsWith(STOP_MARK)

/** A path gives its segments, an identifier its words, and each also itself, so that an exact match ranks first. */
const addWord = (word: string, terms: Array<string>): void => {
  if (PLAIN_WORD.test(word)) return void terms.push(stemOf(word.toLowerCase()))
  const separator = [/[/\\]+/, /\.+/, /[_-]+/, CAMEL_CASE_BREAK].find((each) => each.test(word))
  if (!separator) return void terms.push(termOf(word))
  // Without its separators, so that get_user matches getUser. Numbers keep theirs: 1.10 is not 11.0.
  terms.push(termOf(word.replace(/(?<!\d)[_-]+|[_-]+(?!\d)/g, "").replaceAll("\\", "/")))
  const date = ISO_DATE.exec(word)
  const parts = date ? [date[1], MONTHS[Number(date[2]) - 1], String(Number(date[3]))] : word.split(separator)
  for (const part of parts) if (part) addWord(part, terms)
}

/** Scripts without spaces give each character and each pair, which needs no dictionary. */
export const termsOf = (text: string): Array<string> => {
  const terms: Array<string> = []
  for (const word of withoutAccents(text).match(TOKEN) ?? []) {
    if (!UNSPACED_RUN.test(word)) {
      addWord(word, terms)
      continue
    }
    let before = ""
    for (const character of word) {
      terms.push(character)
      if (before) terms.push(before + character)
      before = character
    }
  }
  return terms
}

/** The terms of what a fact begins with: `Label: text`, `**Label:** text` or `key:: value`. */
export const labelTerms = (text: string): Array<string> =>
  termsOf(/^([^:：\n.,!?]{1,40})(?:::?[*_]{0,2}\s|：)/.exec(text)?.[1] ?? "").filter((term) => !isStopWord(term))
