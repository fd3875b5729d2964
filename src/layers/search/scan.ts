/** One page of files or lines: those of ripgrep's walk, merged with those of the files that the survey adds. */
import { join } from "node:path"
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import type * as Scope from "effect/Scope"
import { type Coverage, combine, complete, isComplete, leftOut } from "../../domain/coverage/coverage.ts"
import { byPath, toBytes, toText } from "../../domain/search/bytes.ts"
import { Workspace } from "../../services/files.ts"
import type { Scratch } from "../../services/scratch.ts"
import type { Page, Paging } from "../../services/search.ts"
import { isBinaryFile } from "./binary.ts"
import { SearchCache } from "./cache.ts"
import type { Row } from "./output.ts"
import { Pager } from "./pager.ts"
import { inBatches, type Job, type Match, outputFlags, walkFlags } from "./plan.ts"
import { ripgrep } from "./ripgrep.ts"
import { type AllRows, fewRows, inOrder, type RunError, type Take } from "./rows.ts"
import { type Corrections, type Horizon, type Survey, surveyFolders } from "./survey.ts"

const MAX_REMEMBERED_SEARCHES = 50
const MAX_REMEMBERED_PATHS = 2000
/**
 * A common word fills its page in less than this, which spares most of the survey. It is too short for a new binary
 * file to cost much memory.
 */
const HEAD_START_MS = 40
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
  if (!job.match) return { rows: files.map((path) => ({ path, isHit: true, line: 0, text: "" })), coverage: complete }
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

interface PageRead extends Page {
  readonly binaries: ReadonlyArray<string>
  /** The file of the first hit after the page, if there is one. */
  readonly stoppedAt: string | undefined
}

const readPage = Effect.fnUntraced(function* (job: Job, paging: Paging, plan: Corrections): Scanning<PageRead> {
  const command = { job, paging, flags: yield* walkFlags(job, plan.exclusions), targets: [job.root.real] }
  const binaries: Array<string> = []
  const [few, extra] = yield* Effect.all([fewRows(command), extraRows(job, paging, plan.extraFiles, binaries)], {
    concurrency: plan.extraFiles.length > 0 ? 2 : 1,
  })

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
  const extraFiles = new Set(plan.extraFiles)
  const walked = yield* inOrder(command, few, (row) => extraFiles.has(row.path) || take(row))
  addExtraRowsBefore(undefined)

  const coverage = combine([selectedGaps(job, walked), extra.coverage])
  return { hits: pager.hits, passed: pager.passed, more: pager.more, coverage, binaries, stoppedAt: pager.stoppedAt }
})

/** Whether two lists hold the same paths, as far as `end`. */
const agreeUpTo = (end: string | undefined, a: ReadonlyArray<string>, b: ReadonlyArray<string>): boolean => {
  const counts = (path: string): boolean => end === undefined || byPath(path, end) <= 0
  const [first, second] = [a.filter(counts), b.filter(counts)]
  return first.length === second.length && first.every((path, index) => path === second[index])
}

const runSurvey = Effect.fnUntraced(function* (job: Job, horizon: Horizon): Scanning<Survey> {
  const { listings } = yield* SearchCache
  const { root } = yield* Workspace
  return yield* Effect.promise((signal) => surveyFolders({ job, workspace: root, listings, horizon, signal }))
})

const withSurvey = (page: PageRead, survey: Survey): Scanned => ({
  ...page,
  survey,
  coverage: combine([page.coverage, survey.coverage]),
})

/**
 * Reads the page with the corrections of an earlier search, while a survey checks them. A page that fills early needs
 * them checked only that far. Undefined if they no longer hold.
 */
const tryEarlier = Effect.fnUntraced(function* (
  job: Job,
  paging: Paging,
  earlier: Corrections,
): Scanning<Scanned | undefined> {
  const horizon: Horizon = { end: undefined }
  const reading = yield* readPage(job, paging, earlier).pipe(
    Effect.tap((page) => {
      // A gap may come from a correction that is out of date, wherever it lies.
      if (isComplete(page.coverage)) horizon.end = page.stoppedAt
    }),
    Effect.fork,
  )
  if (job.match) yield* Effect.timeoutOption(Fiber.await(reading), HEAD_START_MS)
  const survey = yield* runSurvey(job, horizon)
  const stillHold =
    agreeUpTo(horizon.end, earlier.exclusions, survey.exclusions) &&
    agreeUpTo(horizon.end, earlier.extraFiles, survey.extraFiles)
  if (stillHold) return withSurvey(yield* Fiber.join(reading), survey)
  yield* Fiber.interrupt(reading)
  return undefined
})

export const scanFolder = Effect.fnUntraced(function* (job: Job, paging: Paging): Scanning<Scanned> {
  const { corrections } = yield* SearchCache
  const key = JSON.stringify([job.root.real, job.selection.key, !job.root.rule, !job.match])
  const earlier = corrections.get(key)
  const quick = earlier && (yield* tryEarlier(job, paging, earlier))
  if (quick) return quick

  const survey = yield* runSurvey(job, { end: undefined })
  const { exclusions, extraFiles } = survey
  if (corrections.size >= MAX_REMEMBERED_SEARCHES) corrections.clear()
  if (exclusions.length + extraFiles.length > MAX_REMEMBERED_PATHS) corrections.delete(key)
  else corrections.set(key, { exclusions, extraFiles })
  return withSurvey(yield* readPage(job, paging, survey), survey)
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
