/** One run of ripgrep, and what its errors mean. It ends with its fiber, or as soon as the reader has enough. */
import * as Data from "effect/Data"
import * as Effect from "effect/Effect"
import * as Runtime from "effect/Runtime"
import { Budget } from "../../domain/budget/budget.ts"
import { type Coverage, combine, leftOut } from "../../domain/coverage/coverage.ts"
import type { BytePath } from "../../domain/search/bytes.ts"
import { excerpt } from "../../domain/text/clip.ts"
import { runRipgrep } from "../../platform/ripgrep.ts"
import { SearchFailed } from "../../services/search.ts"

/** How much of standard error is kept. */
const STDERR_KEPT = new Budget(2000)

/** Ripgrep could not compile the pattern. */
export class PatternRefused extends Data.TaggedError("PatternRefused")<{ readonly stderr: string }> {
  /**
   * Whether the pattern uses syntax that only PCRE2 has. Ripgrep's `--engine=auto` would also hand over mistakes, such
   * as `main() {` or a line break without multiline, which PCRE2 accepts and then finds nothing for.
   */
  get needsPcre2(): boolean {
    return /^error: (?:look-around|backreferences|unrecognized (?:escape sequence|flag))/m.test(this.stderr)
  }

  /** Ripgrep's advice names its own flags, which a caller does not have. */
  get reason(): string {
    if (/^Consider enabling multiline/m.test(this.stderr)) return "it matches a line break, which needs multiline"
    const cause = /^(?:error|rg: PCRE2: error compiling pattern at offset \d+): (.*)/m.exec(this.stderr)?.[1]
    return excerpt(cause ?? this.stderr.replace(/^rg: |\n\n.*/gs, ""), 300)
  }
}

/** Ripgrep passed its memory limit, and was killed. With one thread, `file` is the one that it was reading. */
export class Overflow extends Data.TaggedError("Overflow")<{ readonly file: BytePath | undefined }> {}

/** With these, one file is read at a time, and each hit is printed before a later line can end the run. */
export const ONE_AT_A_TIME: ReadonlyArray<string> = ["--threads=1", "--line-buffered"]

export type RunError = SearchFailed | PatternRefused

/** Standard input has no size limit, as an argument has. But ripgrep reads each of its lines as one pattern. */
export const needsArgument = (regex: string): boolean => /[\r\n]/.test(regex)

/** The gap that a line of standard error reports, if it is about one path. */
const gapOf = (line: string): Coverage | undefined => {
  const [, gaveUpOn, limit] = /^rg: (\/.*): PCRE2: error matching: (.*)/.exec(line) ?? []
  if (gaveUpOn) return leftOut("unfinished", [gaveUpOn], `PCRE2 gave up (${limit}), so simplify the pattern`)
  const [, path, reason] = /^rg: (\/.*?)(?:: IO error for operation on .*)?(?:: ([^:]*))?$/.exec(line) ?? []
  return path ? leftOut("unreadable", [path], reason?.replace(/ \(os error \d+\)$/, "")) : undefined
}

/** Gives the paths that ripgrep could not search. `read` takes the next piece of output, and false stops the run. */
export const ripgrep = Effect.fnUntraced(function* <R>(
  args: ReadonlyArray<string>,
  regex: string | undefined,
  read: (chunk: string) => Effect.Effect<boolean, never, R>,
): Effect.fn.Return<Coverage, RunError | Overflow, R> {
  const runPromise = Runtime.runPromise(yield* Effect.runtime<R>())
  const onOutput = (chunk: string): Promise<boolean> => runPromise(read(chunk))
  const gaps: Array<Coverage> = []
  let stderr = ""
  const onErrorLine = (line: string): void => {
    const gap = gapOf(line)
    if (gap) gaps.push(gap)
    else stderr = STDERR_KEPT.clipMiddle(`${stderr}${line}\n`, () => "\n")
  }
  const input = regex === undefined || needsArgument(regex) ? undefined : `${regex}\n`
  const pattern = regex === undefined ? [] : input ? ["--file=-"] : ["--regexp", regex]
  let overflow: Overflow | undefined
  const onOverflow = ([file]: ReadonlyArray<BytePath>): boolean => {
    const isOneAtATime = ONE_AT_A_TIME.every((flag) => args.includes(flag))
    if (file || !isOneAtATime) overflow = new Overflow({ file: isOneAtATime ? file : undefined })
    return overflow !== undefined
  }
  const run = {
    args: [...pattern, ...args],
    input,
    read: onOutput,
    onErrorLine,
    onOverflow: regex === undefined ? undefined : onOverflow,
  }
  const exit = yield* Effect.tryPromise({
    try: (signal) => runRipgrep(run, signal),
    catch: (cause) => new SearchFailed({ reason: (cause as Error).message, cause }),
  })
  if (exit === 0 || exit === 1 || (exit === 2 && gaps.length > 0)) return combine(gaps)
  if (overflow) return yield* overflow
  if (exit === 2 && regex !== undefined) return yield* new PatternRefused({ stderr })
  return yield* new SearchFailed({ reason: `ripgrep ended with ${exit}. ${excerpt(stderr, 300)}` })
})
