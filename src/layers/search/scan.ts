/** One page of files or lines: those of ripgrep's walk, merged with those of the files that the survey adds. */
import { join } from "node:path"
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import type * as Scope from "effect/Scope"
import { type Coverage, combine, leftOut } from "../../domain/coverage/coverage.ts"
import { byPath, toBytes, toText } from "../../domain/search/bytes.ts"
import type { Scratch } from "../../services/scratch.ts"
import type { Page, Paging } from "../../services/search.ts"
import { Workspace } from "../../services/workspace.ts"
import { isBinaryFile } from "./binary.ts"
import { SearchCache } from "./cache.ts"
import type { Row } from "./output.ts"
import { Pager } from "./pager.ts"
import { type Exclusions, inBatches, type Job, type Match, outputFlags, walkFlags } from "./plan.ts"
import { ripgrep } from "./ripgrep.ts"
import { type AllRows, type Command, fewRows, inOrder, type RunError, type Take } from "./rows.ts"
import { type Survey, surveyFolders } from "./survey.ts"

const MAX_REMEMBERED_SEARCHES = 100
/** A larger binary file may be one line, which ripgrep would hold in memory. */
const MAX_BINARY_SHOWN = 64 * 1024 * 1024

/** A page whose paths are still real ones, and what is needed to explain an empty one. */
export interface Scanned extends Page {
  readonly survey: Survey
  /** Binary files that matched, with one character a byte. */
  readonly binaries: ReadonlyArray<string>
}

export type Scanning<A> = Effect.fn.Return<A, RunError, Scratch | Workspace | SearchCache | Scope.Scope>

/** Drops the rows of binary files, and adds their paths to `binaries`. */
const textOnly = (match: Match | undefined, binaries: Array<string>, take: Take): Take => {
  if (!match) return take
  let last = { path: "", isBinary: false }
  const takeFirstOfFile = async (row: Row): Promise<boolean> => {
    last = { path: row.path, isBinary: await isBinaryFile(row.path, match.encoding) }
    if (last.isBinary) binaries.push(row.path)
    return last.isBinary || take(row)
  }
  return (row) => (row.path === last.path ? last.isBinary || take(row) : takeFirstOfFile(row))
}

/** The rows of the survey's extra files, as far as a page can reach. */
const extraRows = Effect.fnUntraced(function* (
  job: Job,
  paging: Paging,
  files: ReadonlyArray<string>,
  binaries: Array<string>,
): Scanning<AllRows> {
  if (!job.match)
    return { rows: files.map((path) => ({ path, isHit: true, line: 0, text: "" })), coverage: combine([]) }
  const rows: Array<Row> = []
  const gaps: Array<Coverage> = []
  let wanted = paging.offset + paging.limit + 1
  const take = textOnly(job.match, binaries, (row) => {
    rows.push(row)
    return !row.isHit || --wanted > 0
  })
  for (const batch of inBatches(files)) {
    if (wanted === 0) break
    const command = { job, paging, flags: [], targets: batch.map(toText) }
    gaps.push(yield* inOrder(command, yield* fewRows(command), take))
  }
  return { rows, coverage: combine(gaps) }
})

interface Walk {
  readonly command: Command
  readonly few: AllRows | undefined
}

const startWalk = Effect.fnUntraced(function* (job: Job, paging: Paging, exclusions: Exclusions): Scanning<Walk> {
  const command = { job, paging, flags: yield* walkFlags(job, exclusions), targets: [job.root.real] }
  return { command, few: yield* fewRows(command) }
})

const isSameList = (a: ReadonlyArray<string>, b: ReadonlyArray<string>): boolean =>
  a.length === b.length && a.every((path, index) => path === b[index])

/**
 * Ripgrep needs the survey's exclusions. They seldom change, so it starts at once with the last ones, and starts again
 * if the survey finds others.
 */
const surveyAndWalk = Effect.fnUntraced(function* (job: Job, paging: Paging): Scanning<Walk & { survey: Survey }> {
  const cache = yield* SearchCache
  const workspace = yield* Workspace
  const key = JSON.stringify([job.root.real, job.selection.key, !job.root.rule, !job.match])
  const guess = cache.exclusions.get(key)
  const early = guess && (yield* Effect.fork(startWalk(job, paging, guess)))
  const survey = yield* Effect.promise((signal) => surveyFolders(job, workspace.root, cache.listings, signal))
  if (early && isSameList(guess, survey.exclusions)) return { ...(yield* Fiber.join(early)), survey }
  if (early) yield* Fiber.interrupt(early)
  if (cache.exclusions.size >= MAX_REMEMBERED_SEARCHES) cache.exclusions.clear()
  cache.exclusions.set(key, survey.exclusions)
  return { ...(yield* startWalk(job, paging, survey.exclusions)), survey }
})

/** Leaves out the unreadable paths that the glob could not have selected. */
const selectedGaps = ({ root, selection }: Job, { gaps, warnings }: Coverage): Coverage => {
  const mightMatch = (path: string): boolean => {
    const relative = path.slice(join(root.real, "/").length)
    return relative === "" || selection.matches(relative) || selection.leadsInto(`${relative}/`)
  }
  const narrowed = gaps.map((gap) => {
    const paths = gap.places.map(({ path }) => path).filter(mightMatch)
    return leftOut(gap.cause, paths.sort(), gap.detail)
  })
  return { ...combine(narrowed), warnings }
}

export const scanFolder = Effect.fnUntraced(function* (job: Job, paging: Paging): Scanning<Scanned> {
  const { command, few, survey } = yield* surveyAndWalk(job, paging)
  const binaries: Array<string> = []
  const extra = yield* extraRows(job, paging, survey.extraFiles, binaries)

  const pager = new Pager(paging, job.match?.context ?? 0)
  let next = 0
  const addExtraRowsBefore = (path: string | undefined): void => {
    for (let row = extra.rows[next]; row && !pager.more; row = extra.rows[++next]) {
      if (path !== undefined && byPath(row.path, path) > 0) break
      pager.add(row)
    }
  }
  const take = textOnly(job.match, binaries, (row) => {
    addExtraRowsBefore(row.path)
    return pager.add(row)
  })
  const extraFiles = new Set(survey.extraFiles)
  const walked = yield* inOrder(command, few, (row) => extraFiles.has(row.path) || take(row))
  addExtraRowsBefore(undefined)

  const coverage = combine([selectedGaps(job, walked), extra.coverage, survey.coverage])
  return { hits: pager.hits, passed: pager.passed, more: pager.more, coverage, survey, binaries }
})

/** Says only whether the file matches. Ripgrep then ends a line at each NUL, so its memory stays small. */
const scanHugeBinary = Effect.fnUntraced(function* (path: string, match: Match): Scanning<Page> {
  let matched = false
  const read = (): boolean => {
    matched = true
    return false
  }
  const args = [...outputFlags({ ...match, filesOnly: true }, 1), "--binary"]
  const failures = yield* ripgrep({ args, targets: [path], regex: match.regex, read })
  const note = leftOut("binary", matched ? [path] : [], "it matches, but is too large to show lines from")
  return { hits: [], passed: 0, more: false, coverage: combine([failures, note]) }
})

/** A file that is given as the path is searched even if it is binary. */
export const scanFile = Effect.fnUntraced(function* (job: Job, paging: Paging): Scanning<Page> {
  const { root, match } = job
  if (match && root.size > MAX_BINARY_SHOWN) {
    const isBinary = yield* Effect.promise(() => isBinaryFile(toBytes(root.real), match.encoding))
    if (isBinary) return yield* scanHugeBinary(root.real, match)
  }
  const pager = new Pager(paging, match?.context ?? 0)
  const coverage = yield* inOrder({ job, paging, flags: [], targets: [root.real] }, undefined, (row) => pager.add(row))
  return { hits: pager.hits, passed: pager.passed, more: pager.more, coverage }
})
