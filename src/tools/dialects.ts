/**
 * Arguments that models learned from other agents' tools. A name with one clear meaning is translated, at no cost to
 * the listing. Any other is refused where going on without it could do harm, as with `append` or `dry_run`.
 */
import * as Effect from "effect/Effect"
import { isRecord, spelling } from "../mcp/param.ts"
import { InvalidArguments, type Tool } from "../mcp/tool.ts"
import { excerpt } from "../text/clip.ts"

type Args = Readonly<Record<string, unknown>>

/** Our name for an argument; or what it amounts to in our arguments, which is undefined for a value that has no equal. */
type Reading = string | ((value: unknown, args: Args) => Args | undefined)
type Dialect = Readonly<Record<string, Reading>>

const lineRange = (first: unknown, last: unknown): Args | undefined => {
  const [from, to] = [Math.max(1, Number(first ?? 1)), Number(last ?? -1)]
  if (!Number.isInteger(from) || !Number.isInteger(to) || (to !== -1 && to < from)) return undefined
  return { offset: from - 1, ...(to !== -1 && { limit: to - from + 1 }) }
}

const file: Dialect = { path: "file_path" }
const area: Dialect = { file_path: "path" }
const job: Dialect = { id: "job_id" }
const web: Dialect = {
  method: (method) => (String(method).toUpperCase() === "GET" ? {} : undefined),
}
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
  ls: area,
  glob: area,
  grep: {
    ...area,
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

/** Words in a name that say how, where or whether to act. Clients add remarks and ids of their own, which pass. */
const STEERING =
  /(?:^|[^a-z])(?:dry|dryrun|preview|check|simulate|confirm|append|prepend|insert|mode|overwrite|force|create|exists?|backup|trash|encoding|base64|regex|lines?|range|start|end|offset|count|occurrences?|replacements|all|reverse|dir|directory|folder|cwd|root|env|stdin|shell|timeout|headers|body)(?![a-z])/

const steers = (name: string, value: unknown): boolean =>
  value !== "" && STEERING.test(name.replace(/(?<=[a-z])(?=[A-Z])/g, "_").toLowerCase())

/** The arguments under our names, or what is wrong with them. */
const translate = (
  args: Args,
  dialect: Dialect,
  isRefused: (name: string, value: unknown) => boolean,
): Args | string => {
  const ours: Record<string, unknown> = { ...args }
  for (const [name, value] of Object.entries(args)) {
    if (value === null) continue
    const reading = Object.hasOwn(dialect, name) ? dialect[name] : undefined
    if (reading === undefined && !isRefused(name, value)) continue
    const meant = typeof reading === "string" ? { [reading]: value } : reading?.(value, args)
    if (!meant) return `${excerpt(name, 100)} is not supported${reading ? " with this value" : ""}`
    delete ours[name]
    for (const [key, given] of Object.entries(meant)) {
      const present = ours[key] ?? ""
      if (present === "") ours[key] = given
      else if (given !== "" && given !== present) return `${name} and ${key} disagree`
    }
  }
  return ours
}

export const withDialects = <R>(tool: Tool<R>): Tool<R> => {
  const { name, inputSchema, annotations } = tool.listing
  const dialect = dialects[name] ?? {}
  const isWeb = Object.hasOwn(dialect, "method")
  const published = Object.keys((inputSchema as { readonly properties: object }).properties)
  // Another spelling of a known name is left to the decoder, which gives the right one.
  const known = new Set([...tool.accepts].map(spelling))
  const isRefused = (key: string, value: unknown): boolean =>
    (!annotations?.readOnlyHint || isWeb) && !known.has(spelling(key)) && steers(key, value)
  const eachEdit = (item: unknown): unknown => {
    const ours = isRecord(item) ? translate(item, edit, () => false) : item
    return typeof ours === "string" ? item : ours
  }
  return {
    listing: tool.listing,
    accepts: new Set([...tool.accepts, ...Object.keys(dialect)]),
    run: (args) => {
      const ours = translate(args, dialect, isRefused)
      if (typeof ours !== "string")
        return tool.run(Array.isArray(ours.edits) ? { ...ours, edits: ours.edits.map(eachEdit) } : ours)
      const instead = isWeb ? " It sends a plain GET: use curl in bash for more." : ""
      const problem = `${ours}, so nothing was done. ${name} takes ${published.join(", ")}.${instead}`
      return Effect.fail(new InvalidArguments({ problem }))
    },
  }
}
