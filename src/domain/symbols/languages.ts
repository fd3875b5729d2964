/** What must be known of a language beyond what its server tells. To support another language, add an entry. */
import type { Parser } from "@lezer/common"

export interface Language {
  readonly extensions: ReadonlyArray<string>
  /** Loads its grammar, which tells strings and comments from code. */
  readonly loadParser: () => Promise<Parser>
  /** Blocks are made by indentation, and the server's outline does not say where a statement ends. */
  readonly indentedBlocks?: boolean
  /** A function's signatures, and then its body, are one declaration. */
  readonly joinsOverloads?: boolean
  /** Keywords that begin a construct which wraps one declaration, and belongs to it. */
  readonly wrappers?: ReadonlyArray<string>
  /** Matches a comment that is about the file, and not about the declaration below it. */
  readonly fileComment?: RegExp
  /** Matches a valid name. Default: a Unicode identifier. */
  readonly identifier?: RegExp
  /** Given only where the server does not refuse these itself. */
  readonly reservedWords?: ReadonlyArray<string>
  /** A member may be named like a reserved word, or be private with `#`. */
  readonly freeMemberNames?: boolean
}

const script = (extensions: ReadonlyArray<string>, dialect: string): Language => ({
  extensions,
  loadParser: async () => (await import("@lezer/javascript")).parser.configure({ dialect }),
  joinsOverloads: true,
  fileComment: /^\/\/\/ *<reference|^\/\/ *@ts-(no)?check/,
  identifier: /^[\p{ID_Start}_$][\p{ID_Continue}$]*$/u,
  reservedWords: (
    "await break case catch class const continue debugger default delete do else enum export extends false finally " +
    "for function if implements import in instanceof interface let new null package private protected public return " +
    "static super switch this throw true try typeof var void while with yield"
  ).split(" "),
  freeMemberNames: true,
})

const TYPESCRIPT = script([".ts", ".mts", ".cts"], "ts")

export const loadTypeScriptParser: Language["loadParser"] = TYPESCRIPT.loadParser

const LANGUAGES: ReadonlyArray<Language> = [
  TYPESCRIPT,
  script([".tsx"], "ts jsx"),
  script([".js", ".jsx", ".mjs", ".cjs"], "jsx"),
  {
    extensions: [".py", ".pyi"],
    loadParser: async () => (await import("@lezer/python")).parser,
    indentedBlocks: true,
    fileComment: /^#!|coding[:=]/,
    reservedWords: (
      "False None True and as assert async await break class continue def del elif else except finally for from " +
      "global if import in is lambda nonlocal not or pass raise return try while with yield"
    ).split(" "),
  },
  {
    extensions: [".go"],
    loadParser: async () => (await import("@lezer/go")).parser,
  },
  {
    extensions: [".c", ".h", ".cc", ".hh", ".cpp", ".hpp", ".cxx", ".hxx"],
    loadParser: async () => (await import("@lezer/cpp")).parser,
    wrappers: ["template", "extern"],
  },
  {
    extensions: [".rs"],
    loadParser: async () => (await import("@lezer/rust")).parser,
    fileComment: /^\/[/*]!/,
    identifier: /^(r#|')?[\p{ID_Start}_]\p{ID_Continue}*$/u,
  },
]

export const languageOf = (path: string): Language | undefined =>
  LANGUAGES.find(({ extensions }) => extensions.some((extension) => path.toLowerCase().endsWith(extension)))

const UNICODE_IDENTIFIER = /^[\p{ID_Start}_]\p{ID_Continue}*$/u
const ONE_WORD = /^[^\s\d]\S*$/u

/** Why this cannot be the name of a symbol in that file. */
export const nameProblem = (name: string, path: string, isMember: boolean): string | undefined => {
  const language = languageOf(path)
  const isFree = isMember && language?.freeMemberNames
  const identifier = language ? (language.identifier ?? UNICODE_IDENTIFIER) : ONE_WORD
  const bare = isFree && name.startsWith("#") ? name.slice(1) : name
  if (!identifier.test(bare)) return "is not an identifier"
  return !isFree && language?.reservedWords?.includes(name) ? "is a reserved word" : undefined
}
