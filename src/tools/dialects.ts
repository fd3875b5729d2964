/** Arguments that models learned from other agents' tools. They are accepted, but not listed. */
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import { fromJsonText, isRecord } from "../domain/schema/json.ts"
import { InvalidArguments, type Tool } from "../mcp/tool.ts"

type Args = Readonly<Record<string, unknown>>

/** Our name for an argument, or a function that gives our arguments for it: undefined if we do not support the value. */
type Translation = string | ((value: unknown, args: Args) => Args | undefined)
type Dialect = Readonly<Record<string, Translation>>

const lineRange = (first: unknown, last: unknown): Args | undefined => {
  const from = Math.max(1, Number(first ?? 1))
  const to = Number(last ?? -1)
  if (!Number.isInteger(from) || !Number.isInteger(to) || (to !== -1 && to < from)) return undefined
  return { offset: from - 1, ...(to !== -1 && { limit: to - from + 1 }) }
}

const file: Dialect = { path: "file_path" }
const searchPath: Dialect = { file_path: "path" }
const job: Dialect = { id: "job_id" }
const web: Dialect = {
  method: (method) => (String(method).toUpperCase() === "GET" ? {} : undefined),
}
const onlyEmpty: Translation = (value) =>
  value === "" || (isRecord(value) && Object.keys(value).length === 0) ? {} : undefined
/** A web tool that went on without these would show the answer to another request. */
const requestParts: Dialect = { headers: onlyEmpty, body: onlyEmpty }
const edit: Dialect = { old_str: "old_string", new_str: "new_string", oldText: "old_string", newText: "new_string" }

const dialects: Readonly<Record<string, Dialect>> = {
  bash: { cmd: "command", cwd: "working_dir", workdir: "working_dir", is_background: "run_in_background" },
  job_output: job,
  job_kill: job,
  job_input: job,
  view: {
    ...file,
    start_line: (first, { end_line }) => lineRange(first, end_line),
    end_line: (last, { start_line }) => lineRange(start_line, last),
    view_range: (range) => (Array.isArray(range) ? lineRange(range[0], range[1]) : undefined),
  },
  write: { ...file, file_text: "content", contents: "content" },
  edit: { ...file, ...edit },
  multiedit: file,
  apply_patch: { input: "patch", diff: "patch" },
  delete: file,
  ls: searchPath,
  glob: searchPath,
  grep: {
    ...searchPath,
    query: "pattern",
    glob: "include",
    head_limit: "limit",
    "-i": "ignore_case",
    "-C": "context",
    "-n": () => ({}),
    output_mode: (mode) => (mode === "content" ? {} : mode === "files_with_matches" ? { files_only: true } : undefined),
  },
  download: { ...file, ...web },
  fetch: web,
  web_fetch: web,
  lsp_diagnostics: file,
  lsp_symbols: { symbol: "query" },
}

const refuse = (problem: string): Either.Either<never, InvalidArguments> =>
  Either.left(new InvalidArguments({ problem }))

/** Gives the arguments under our names. */
const translate = (args: Args, dialect: Dialect): Either.Either<Args, InvalidArguments> => {
  const ours: Record<string, unknown> = { ...args }
  for (const [name, translation] of Object.entries(dialect)) {
    const value = args[name] ?? null
    if (value === null) continue
    const translated = typeof translation === "string" ? { [translation]: value } : translation(value, args)
    if (!translated) return refuse(`${name} is not supported with this value`)
    delete ours[name]
    for (const [key, given] of Object.entries(translated)) {
      const present = ours[key] ?? ""
      if (present === "") ours[key] = given
      else if (given !== "" && given !== present) return refuse(`${name} and ${key} disagree`)
    }
  }
  return Either.right(ours)
}

/** Translates each item of `edits`, in every form that a list may be sent in. */
const translateEdits = (args: Args): Either.Either<Args, InvalidArguments> => {
  if (!args.edits) return Either.right(args)
  const items = [fromJsonText(args.edits)].flat().map(fromJsonText)
  const translated = items.map((item) => (isRecord(item) ? translate(item, edit) : Either.right(item)))
  return Either.map(Either.all(translated), (edits) => ({ ...args, edits }))
}

export const withDialects = <R>(tool: Tool<R>): Tool<R> => {
  const { name, inputSchema } = tool.listing
  const dialect = dialects[name] ?? {}
  const isWeb = Object.hasOwn(dialect, "method")
  const understood = isWeb ? { ...dialect, ...requestParts } : dialect
  const listed = Object.keys((inputSchema as { readonly properties: object }).properties).join(", ")
  const advice = isWeb ? " It sends a plain GET: use curl in bash for more." : ""
  return {
    ...tool,
    accepts: new Set([...tool.accepts, ...Object.keys(dialect)]),
    run: (args) =>
      translate(args, understood).pipe(
        Either.flatMap(translateEdits),
        Either.orElse(({ problem }) => refuse(`${problem}, so nothing was done. ${name} takes ${listed}.${advice}`)),
        Effect.flatMap(tool.run),
      ),
  }
}
