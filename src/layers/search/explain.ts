/** Why a search may have found nothing: what it passed over, and the files that its pattern could not match. */
import * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import { type Coverage, combine, complete, leftOut, withWarnings } from "../../domain/coverage/coverage.ts"
import { byPath, toText } from "../../domain/search/bytes.ts"
import {
  goesBeyondAscii,
  mayMissCrlf,
  namesLineFeed,
  type PatternOptions,
  spansLines,
} from "../../domain/search/pattern.ts"
import { isBinaryFile } from "./binary.ts"
import { inBatches, type Job, type Match, walkFlags } from "./plan.ts"
import { eachRow } from "./rows.ts"
import type { Scanned, Scanning } from "./scan.ts"
import type { Survey } from "./survey.ts"

/** A probe stops when it has found this many files. */
const MAX_FOUND = 4
/** A probe may take this share of the search's own time, and at least `MIN_PROBE_MS`. */
const PROBE_SHARE = 0.5
const MIN_PROBE_MS = 40
/** Up to this many files, it costs little to try the pattern again in another encoding. */
const SMALL_TREE_FILES = 500

const TAIL = String.raw`[\x80-\xBF]`
const NO_TAIL = String.raw`(?:$|[^\x80-\xBF])`
/** Byte sequences that UTF-8 does not have, and the escape of ISO-2022-JP, which is all ASCII. */
const NOT_UTF8: string = [
  String.raw`(?:^|[\x00-\x7F])${TAIL}`,
  String.raw`[\xC0\xC1\xF5-\xFF]`,
  String.raw`[\xC2-\xDF](?:${NO_TAIL}|${TAIL}{2})`,
  String.raw`[\xE0-\xEF](?:${TAIL}?${NO_TAIL}|${TAIL}{3})`,
  String.raw`[\xF0-\xF4](?:${TAIL}{0,2}${NO_TAIL}|${TAIL}{4})`,
  String.raw`\x1B\$[@B]`,
].join("|")

/** A search that has ended. */
export interface Finished {
  readonly job: Job
  /** Absent if the root is a file. */
  readonly survey: Survey | undefined
  /** It sets the time that a probe may take. */
  readonly duration: Duration.Duration
}

interface Found {
  /** With one character a byte. */
  readonly paths: ReadonlyArray<string>
  /** Whether every file was looked at. */
  readonly isWhole: boolean
}

const isSmall = (survey: Survey | undefined): boolean =>
  !survey || survey.fileCount + survey.extraFiles.length <= SMALL_TREE_FILES

const inOrder = (paths: ReadonlyArray<string>): ReadonlyArray<string> => paths.toSorted(byPath).map(toText)

/** The ignored paths, binary files and links that might have matched. */
export const passedOver = ({ survey, binaries }: Scanned): Coverage =>
  combine([
    leftOut("ignored", inOrder(survey.ignored)),
    leftOut("binary", inOrder([...binaries, ...survey.largeBinaries])),
    leftOut("link", inOrder(survey.links)),
  ])

/** The first few of the search's text files that match another pattern, as far as the time allows. */
const probe = Effect.fnUntraced(function* (
  { job, survey, duration }: Finished,
  pattern: Omit<Match, "context" | "filesOnly">,
  accepts: (path: string) => Promise<boolean> = async () => true,
): Scanning<Found> {
  const paths = new Set<string>()
  const take = async ({ path }: { readonly path: string }): Promise<boolean> => {
    if (!(await isBinaryFile(path, pattern.encoding)) && (await accepts(path))) paths.add(path)
    return paths.size < MAX_FOUND
  }
  const probing = { ...job, match: { ...pattern, context: 0, filesOnly: true } }
  const run = (flags: ReadonlyArray<string>, targets: ReadonlyArray<string>): Effect.Effect<unknown, unknown> =>
    paths.size < MAX_FOUND
      ? eachRow({ job: probing, paging: { offset: 0, limit: 1, room: 0 }, flags, targets }, take)
      : Effect.void

  const walk = run(survey ? yield* walkFlags(job, survey.exclusions) : [], [job.root.real])
  const extras = Effect.forEach(inBatches(survey?.extraFiles ?? []), (batch) => run([], batch.map(toText)))
  // A small search always gets a whole answer, however busy the machine is.
  const allowed = isSmall(survey)
    ? Duration.infinity
    : Math.max(MIN_PROBE_MS, Duration.toMillis(duration) * PROBE_SHARE)
  const ended = yield* Effect.zipRight(walk, extras).pipe(Effect.timeout(allowed), Effect.option)
  return { paths: [...paths], isWhole: Option.isSome(ended) && paths.size < MAX_FOUND }
})

const asEncodingGap = ({ paths, isWhole }: Found): Coverage => {
  if (paths.length === 0 && isWhole) return complete
  const places = inOrder(paths).map((path) => ({ path }))
  return { gaps: [{ cause: "not UTF-8", count: paths.length, atLeast: !isWhole, places }], warnings: [] }
}

/** The text files that are not UTF-8, for a pattern that goes beyond ASCII. */
export const notUtf8 = Effect.fnUntraced(function* (finished: Finished): Scanning<Coverage> {
  return asEncodingGap(yield* probe(finished, { regex: `(?-u:${NOT_UTF8})`, flags: [] }))
})

/** The files where an ASCII pattern does match once they are decoded. `.` matches no byte that is invalid in UTF-8. */
const matchOnceDecoded = Effect.fnUntraced(function* (finished: Finished, match: Match): Scanning<Coverage> {
  if (!isSmall(finished.survey)) return complete
  const probes = [probe(finished, { ...match, encoding: "utf-16le" }, isBinaryFile)]
  if (/[.\\[]/.test(match.regex)) probes.push(probe(finished, { ...match, encoding: "utf-8" }))
  return combine((yield* Effect.all(probes, { concurrency: "unbounded" })).map(asEncodingGap))
})

const crlfWarning = Effect.fnUntraced(function* (finished: Finished, encoding: string | undefined): Scanning<Coverage> {
  const { paths, isWhole } = yield* probe(finished, { regex: String.raw`\r$`, flags: [], encoding })
  if (paths.length === 0 && isWhole) return complete
  return withWarnings([String.raw`\n does not match the line ends of CRLF files: write \r?\n`])
})

/** The files that the pattern could not match, because of their encoding or their line ends. */
export const unmatchable = Effect.fnUntraced(function* (
  finished: Finished,
  match: Match,
  query: PatternOptions,
): Scanning<Coverage> {
  const parts: Array<Coverage> = []
  if (match.encoding === undefined) {
    parts.push(yield* goesBeyondAscii(query) ? notUtf8(finished) : matchOnceDecoded(finished, match))
  }
  if (mayMissCrlf(query)) parts.push(yield* crlfWarning(finished, match.encoding))
  // The default engine refuses such a pattern, but PCRE2 does not.
  if (match.flags.includes("--pcre2") && namesLineFeed(query) && !spansLines(query)) {
    parts.push(withWarnings([String.raw`\n matches a line break only with multiline`]))
  }
  return combine(parts)
})
