/** JSON lines that may be too many to hold the main thread for. The calls pause, and throw the system's errors. */
import * as fs from "node:fs"
import type { Work } from "../domain/text/work.ts"

const WRITE_CHARS = 64 * 1024

/** Gives the number of characters written. */
export function* appendLines(path: string, values: Iterable<unknown>): Work<number> {
  let text = ""
  let written = 0
  for (const value of values) {
    text += `${JSON.stringify(value)}\n`
    if (text.length < WRITE_CHARS) continue
    fs.appendFileSync(path, text, { mode: 0o600 })
    written += text.length
    text = ""
    yield
  }
  fs.appendFileSync(path, text, { mode: 0o600 })
  return written + text.length
}

/** A crash leaves the old file or the new one. */
export function* replaceLines(path: string, values: Iterable<unknown>): Work<number> {
  const temporary = `${path}.new`
  try {
    fs.rmSync(temporary, { force: true })
    const written = yield* appendLines(temporary, values)
    fs.renameSync(temporary, path)
    return written
  } finally {
    fs.rmSync(temporary, { force: true })
  }
}

/** Hands over the values up to the first damaged line. True if the file is there and has none. */
export function* readLines<A>(path: string, visit: (value: A) => void): Work<boolean> {
  if (!fs.existsSync(path)) return false
  const bytes = fs.readFileSync(path)
  for (let start = 0; start < bytes.length; ) {
    const end = bytes.indexOf("\n", start)
    if (end < 0) return false
    try {
      visit(JSON.parse(bytes.toString("utf8", start, end)))
    } catch {
      return false
    }
    start = end + 1
    yield
  }
  return true
}
