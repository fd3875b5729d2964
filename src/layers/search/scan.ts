/**
 * One page of files or lines from ripgrep. Its sorted walk has a single thread, so a parallel run goes first: few
 * results are sorted here, and many mean that a sorted run will fill the page early.
 */
import { join } from "node:path"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { type Coverage, combine, leftOut } from "../../domain/coverage/coverage.ts"
import { Scratch } from "../../services/scratch.ts"
import { type Page, type Paging, type SearchError, SearchFailed } from "../../services/search.ts"
import { escapeGlob } from "../../text/glob.ts"
import { byPath, toBytes, toText } from "./bytes.ts"
import { ALWAYS_IGNORED } from "./ignore.ts"
import { lineReader, pathReader, type Row } from "./output.ts"
import { Pager } from "./pager.ts"
import { ripgrep } from "./ripgrep.ts"
import type { Root } from "./root.ts"
import type { Selection } from "./selection.ts"

/** Rows held from the parallel run before it is given up. */
const MAX_UNSORTED = 1000
/** A hit count that ripgrep can parse, and that no file reaches. */
const UNLIMITED = Number.MAX_SAFE_INTEGER

export interface Scan {
  readonly root: Root
  readonly selection: Selection
  /** Absent: list the files. */
  readonly match?: {
    readonly regex: string
    readonly flags: ReadonlyArray<string>
    readonly context: number
    readonly filesOnly: boolean
  }
}

const temporaryFile = (text: string): Effect.Effect<string, SearchFailed, Scratch | Scope.Scope> =>
  Effect.flatMap(Scratch, (scratch) =>
    Effect.mapError(
      scratch.lend("ignore", text),
      ({ reason }) => new SearchFailed({ reason: `${reason}. Give the server a writable TMPDIR.` }),
    ),
  )

const ruleFlags = Effect.fnUntraced(function* ({
  rule,
}: Root): Effect.fn.Return<ReadonlyArray<string>, SearchFailed, Scratch | Scope.Scope> {
  if (!rule) return ["--no-ignore"]
  const flags = ["--no-ignore-global", "--no-ignore-messages", ...ALWAYS_IGNORED.map((name) => `--glob=!${name}`)]
  if (!rule.files) flags.push("--no-ignore")
  if (!rule.inRepository) flags.push("--no-require-git")
  if (rule.parentLines) flags.push("--no-ignore-parent")
  if (rule.parentLines?.length) flags.push(`--ignore-file=${yield* temporaryFile(rule.parentLines.join("\n"))}`)
  return flags
})

const modeFlags = ({ match }: Scan, { offset, limit }: Paging): ReadonlyArray<string> => {
  if (!match) return ["--files"]
  if (match.filesOnly) return [...match.flags, "--files-with-matches"]
  return [
    ...match.flags,
    ...["--with-filename", "--line-number", "--column", "--no-context-separator", `--context=${match.context}`],
    // A parallel run buffers each file's output whole.
    `--max-count=${Math.min(offset + limit + 1, UNLIMITED)}`,
  ]
}

export const scan = (job: Scan, paging: Paging): Effect.Effect<Page, SearchError, Scratch> =>
  Effect.gen(function* () {
    const { root, selection, match } = job
    const args = [
      ...["--hidden", "--null", "--no-mmap"],
      ...(yield* ruleFlags(root)),
      ...selection.names.flatMap((name) => [`--type-add=wanted:${name}`, "--type=wanted"]),
      ...(selection.pruned ?? []).map((glob) => `--glob=!${escapeGlob(join(root.real, "/"))}${glob}`),
      ...modeFlags(job, paging),
    ]
    const asGiven = (real: string): string =>
      root.path === root.real ? real : join(root.path, real.slice(root.real.length))
    const below = root.isFolder ? toBytes(join(root.real, "/")).length : 0
    let last = { path: "", selected: false }
    const isSelected = (path: string): boolean => {
      if (path !== last.path) last = { path, selected: selection.matches(toText(path.slice(below))) }
      return last.selected
    }

    const run = (extra: ReadonlyArray<string>, take: (row: Row) => boolean): Effect.Effect<Coverage, SearchError> => {
      const gaps: Array<Coverage> = []
      const skip = (path: string, reason: string): void =>
        void gaps.push(leftOut("unreadable", [asGiven(path)], reason))
      let wantsMore = true
      const emit = (row: Row): void => {
        if (wantsMore && isSelected(row.path)) wantsMore = take(row)
      }
      const onBinary = (path: string): void => {
        if (wantsMore && isSelected(toBytes(path))) gaps.push(leftOut("binary", [asGiven(path)], "binary file matches"))
      }
      const reader = match && !match.filesOnly ? lineReader(emit, onBinary) : pathReader(emit)
      const read = (chunk: string): boolean => {
        reader(chunk)
        return wantsMore
      }
      return Effect.map(
        ripgrep({ args: [...args, ...extra], target: root.real, regex: match?.regex, read, onUnreadable: skip }),
        () => combine(gaps),
      )
    }

    const pager = new Pager(paging, match?.context ?? 0)
    const page = (coverage: Coverage): Page => ({
      hits: pager.hits.map((hit) => ({ ...hit, path: asGiven(hit.path) })),
      passed: pager.passed,
      more: pager.more,
      coverage,
    })

    if (root.isFolder && paging.offset < MAX_UNSORTED) {
      const rows: Array<Row> = []
      // With no page to fill, a sorted run could not stop early.
      const most = Number.isFinite(paging.limit) ? MAX_UNSORTED : Number.POSITIVE_INFINITY
      const skipped = yield* run([], (row) => rows.push(row) < most)
      if (rows.length < most) {
        rows.sort((a, b) => byPath(a.path, b.path)).every((row) => pager.add(row))
        return page(skipped)
      }
    }
    return page(yield* run(["--sort=path"], (row) => pager.add(row)))
  }).pipe(Effect.scoped)
