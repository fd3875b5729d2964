/** Which files are source code, by the list of languages that GitHub keeps. */
import { basename, extname } from "node:path"
import * as Effect from "effect/Effect"
import { type Coverage, complete, leftOut } from "../coverage/coverage.ts"

interface Language {
  readonly name: string
  readonly type: string
  readonly extensions?: ReadonlyArray<string>
  readonly filenames?: ReadonlyArray<string>
}

/** The list counts these as markup, but they hold code. */
const COMPONENT_LANGUAGES = ["Vue", "Svelte", "Astro"]
const NAMED_EXTENSIONS = 8

const isCode = ({ name, type }: Language): boolean => type === "programming" || COMPONENT_LANGUAGES.includes(name)

/**
 * Many extensions belong to several languages. Those whose main extension it is decide, and among them prose wins: `.md` is
 * also the extension of GCC's machine descriptions, and `.ts` a lesser one of XML.
 */
const codeExtensions = (languages: ReadonlyArray<Language>): ReadonlySet<string> => {
  const mainExtensions = (chosen: ReadonlyArray<Language>): Array<string> =>
    chosen.flatMap(({ extensions = [] }) => extensions.slice(0, 1))
  const code = languages.filter(isCode)
  const extensions = new Set(code.flatMap(({ extensions = [] }) => extensions))
  for (const extension of mainExtensions(languages)) extensions.delete(extension)
  for (const extension of mainExtensions(code)) extensions.add(extension)
  for (const extension of mainExtensions(languages.filter(({ type }) => type === "prose"))) extensions.delete(extension)
  return extensions
}

export const loadIsSource: Effect.Effect<(path: string) => boolean> = Effect.promise(async () => {
  const languages: ReadonlyArray<Language> = Object.values(await import("linguist-languages"))
  const extensions = codeExtensions(languages)
  // Such as go.mod, whose extension is that of Modula-2.
  const otherNames = new Set(
    languages.filter((language) => !isCode(language)).flatMap(({ filenames = [] }) => filenames),
  )
  return (path) => extensions.has(extname(path).toLowerCase()) && !otherNames.has(basename(path))
})

/** The coverage of an answer that leaves out these sources, since no server handles them. */
export const withoutServer = (paths: ReadonlyArray<string>): Coverage => {
  if (paths.length === 0) return complete
  const counts = new Map<string, number>()
  for (const path of paths) counts.set(extname(path), (counts.get(extname(path)) ?? 0) + 1)
  const extensions = [...counts].sort((a, b) => b[1] - a[1]).map(([extension]) => extension)
  const named = extensions.slice(0, NAMED_EXTENSIONS).join(" ") + (extensions.length > NAMED_EXTENSIONS ? " …" : "")
  return leftOut("not checked", paths, `no language server handles ${named}`)
}
