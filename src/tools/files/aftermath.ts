/** Which files a change leaves behind, and the brief report of their errors. */
import * as Effect from "effect/Effect"
import type { Problem, Recheck, Rechecked } from "../../services/lsp-pool.ts"
import type { Change } from "../../services/workspace.ts"
import { distanceFromChange } from "../../text/changed-lines.ts"
import { excerpt, plural } from "../../text/clip.ts"

const limits = { errorsPerFile: 10, errors: 30, messageChars: 300, namedFiles: 5, noteChars: 400 } as const

interface Rewrite {
  readonly before: Uint8Array
  readonly after: Uint8Array
}

/** By real path. A file that is new or only moved has no rewrite. */
export type Survivors = ReadonlyMap<string, Rewrite | undefined>

/** Runs before the changes are made, while the entries are valid. */
export const survivorsOf = (changes: ReadonlyArray<Change>): Effect.Effect<Survivors> =>
  Effect.gen(function* () {
    const stayed = new Map<string, Rewrite | undefined>()
    // Kept apart, since in a swap a file arrives at a path before the one that was there has its new name.
    const moved = new Map<string, Rewrite | undefined>()
    for (const change of changes) {
      const { real, kind, read } = change.entry
      if (change._tag === "Write") {
        const before = kind === "file" ? yield* Effect.orElseSucceed(read, () => undefined) : undefined
        stayed.set(real, before && { before, after: change.content })
      }
      if (change._tag === "Move" && kind !== "directory") moved.set(change.to.real, stayed.get(real))
      if (change._tag === "Move" || change._tag === "Remove") stayed.delete(real)
    }
    return new Map([...stayed, ...moved])
  })

const errorsOf = ({ problems }: Rechecked): Array<Problem> => problems.filter(({ severity }) => severity === "error")

/** New errors first, then those nearest to the change. */
const byUrgency = (file: Rechecked, rewrite: Rewrite | undefined): ReadonlyArray<Problem> => {
  const errors = errorsOf(file)
  const distance = rewrite && errors.length > 1 ? distanceFromChange(rewrite.before, rewrite.after) : () => 0
  const isOld = (error: Problem): number => Number(!file.fresh.has(error))
  return errors.sort((a, b) => isOld(a) - isOld(b) || distance(a.line) - distance(b.line) || a.line - b.line)
}

/** Lines of at most `room` characters in all, each with the newline before it. Empty if no server had a say. */
export const describeErrors = (
  { checked, pending, doubts }: Recheck,
  survivors: Survivors,
  display: (path: string) => string,
  room: number,
): string => {
  const note = (text: string): string => `\n[${excerpt(text, limits.noteChars)}]`
  const names = (paths: ReadonlyArray<string>): string => {
    const list = paths.length > limits.namedFiles ? undefined : paths.map(display).join(", ")
    return list && list.length < room / 4 ? list : plural(paths.length, "file")
  }
  const rest = (count: number): string => note(`${plural(count, "error")} not shown: use lsp_diagnostics`)
  const faulty = checked.filter((file) => errorsOf(file).length > 0)
  const total = faulty.reduce((sum, file) => sum + errorsOf(file).length, 0)
  const clean = total === 0 && doubts.length === 0 ? checked.filter(({ path }) => !pending.includes(path)) : []

  let left = room - (total > 0 ? rest(total).length : 0)
  const take = (text: string): string => {
    if (text.length > left) return ""
    left -= text.length
    return text
  }
  const notes = [
    pending.length > 0 && `Diagnostics pending for ${names(pending)}: use lsp_diagnostics`,
    clean.length > 0 && `No errors in ${names(clean.map(({ path }) => path))}`,
    doubts.length > 0 && `Partial: ${excerpt(doubts.join("; "), Math.floor(room / 4))}`,
  ].map((text) => (text ? take(note(text)) : ""))

  const hasFresh = (file: Rechecked): number => Number(errorsOf(file).some((error) => file.fresh.has(error)))
  const share = Math.min(limits.errorsPerFile, Math.ceil(limits.errors / faulty.length))
  const messageChars = Math.min(limits.messageChars, Math.floor(room / 3))
  const rows: Array<string> = []
  for (const file of faulty.sort((a, b) => hasFresh(b) - hasFresh(a)).slice(0, limits.errors)) {
    const chosen = byUrgency(file, survivors.get(file.path)).slice(0, share)
    for (const [index, { line, column, message, source }] of chosen.entries()) {
      const heading = index === 0 ? `\nErrors in ${display(file.path)}` : ""
      const words = `${excerpt(message, messageChars)}${source ? ` (${source})` : ""}`
      const row = take(`${heading}\n  ${line}:${column} error: ${words}`)
      if (!row) break
      rows.push(row)
    }
  }
  const omitted = total > rows.length && left >= 0 ? rest(total - rows.length) : ""
  return [...rows, omitted, ...notes].join("")
}
