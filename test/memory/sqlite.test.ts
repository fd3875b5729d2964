import { writeFileSync } from "node:fs"
import { expect, it, onTestFinished } from "vitest"
import { connect, errorCodeOf } from "../../src/platform/sqlite/connection.ts"
import { sandbox } from "../support/server.ts"

const open = async (file = sandbox().at("a.db")) => {
  const connection = await connect(file)
  onTestFinished(connection.close)
  return connection.sql
}

const codeOf = (work: () => unknown) => {
  try {
    work()
  } catch (error) {
    return errorCodeOf(error)
  }
}

it("is SQLite 3.51.3 or later: before that, several writers could corrupt a file in WAL mode", async () => {
  const { version } = (await open()).get("SELECT sqlite_version() AS version")
  expect(version.localeCompare("3.51.3", "en", { numeric: true })).toBeGreaterThanOrEqual(0)
})

it("names a locked file's fault alike for every kind of statement", async () => {
  const file = sandbox().at("a.db")
  const [holder, other] = [await open(file), await open(file)]
  holder.exec("PRAGMA journal_mode = WAL; CREATE TABLE t (a); BEGIN IMMEDIATE")
  for (const run of [other.get, other.all, other.run, other.exec])
    expect(codeOf(() => run("INSERT INTO t VALUES (1) RETURNING a"))).toBe("SQLITE_BUSY")
})

it("names a damaged file's fault", async () => {
  const file = sandbox().at("a.db")
  writeFileSync(file, "not a database".repeat(100))
  const sql = await open(file)
  expect(codeOf(() => sql.all("SELECT * FROM sqlite_schema"))).toBe("SQLITE_NOTADB")
})

it("does not take text with a NUL for the text before it", async () => {
  const sql = await open()
  expect(sql.get("SELECT ? = 'a' AS same", ["a\0b"]).same).toBe(0)
  expect(sql.get("SELECT :id = 'a' AS same", { id: "a\0b", unused: 1 }).same).toBe(0)
})
