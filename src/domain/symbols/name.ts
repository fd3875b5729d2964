/** Names of symbols, as callers write them and as they appear in source text. */

const WORD = /[\p{L}\p{N}\p{M}_$]/u

/** The parts of `Class.method`, `ns::Type::method`, `(*Type).Method` or `Class#method()`. `#field` keeps its mark. */
export const nameParts = (symbol: string): ReadonlyArray<string> =>
  symbol
    .trim()
    .replace(/(?<=.)\([^()]*\)$/, "")
    .replace(/<[^<>]*>|\[[^[\]]*\]|[()*]/g, "")
    .split(/\.|::|->|(?<=\w)#/)
    .map((part) => part.trim())
    .filter(Boolean)

/** Whether the name is written at this index as a whole word. */
export const isWordAt = (line: string, name: string, index: number): boolean =>
  index >= 0 &&
  line.startsWith(name, index) &&
  !WORD.test(line[index - 1] ?? "") &&
  !WORD.test(line[index + name.length] ?? "")

export const wordIndexes = (line: string, name: string): ReadonlyArray<number> => {
  const indexes: Array<number> = []
  for (let at = line.indexOf(name); at !== -1 && name !== ""; at = line.indexOf(name, at + 1)) {
    if (isWordAt(line, name, at)) indexes.push(at)
  }
  return indexes
}

export const endsWithParts = (chain: ReadonlyArray<string>, parts: ReadonlyArray<string>): boolean =>
  parts.length <= chain.length && parts.every((part, i) => part === chain[chain.length - parts.length + i])

/** The qualified name that is written up to this index: `a.b.` before `c` gives a and b. */
export const writtenQualifiers = (line: string, index: number): ReadonlyArray<string> =>
  nameParts(/(?:[\p{L}\p{N}_$]+(?:\.|::|->))*$/u.exec(line.slice(Math.max(0, index - 200), index))?.[0] ?? "")

/** Before its containers, a symbol may be qualified by its module, or by its folder, which names a package. */
export const isQualifiedBy = (
  path: string,
  containers: ReadonlyArray<string>,
  qualifiers: ReadonlyArray<string>,
): boolean => {
  const module = path.replace(/(\.d)?\.[^./]*$/, "").split("/")
  return [module, module.slice(0, -1)].some((outer) => endsWithParts([...outer, ...containers], qualifiers))
}

/** Lines as the language server protocol counts them. */
export const sourceLines = (text: string): ReadonlyArray<string> => text.split(/\r\n|\r|\n/)

/** The line of an offset, counted from 1. */
export const lineAt = (text: string, offset: number): number => sourceLines(text.slice(0, offset)).length
