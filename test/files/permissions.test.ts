import { execFileSync } from "node:child_process"
import * as fs from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { getAttributeSync, setAttributeSync } from "@napi-rs/xattr"
import * as Effect from "effect/Effect"
import * as Stream from "effect/Stream"
import { describe, expect, test } from "vitest"
import { patchedFileSystem } from "../../src/testing/file-system.ts"
import { canRun, errno, unified, workspace } from "./support.ts"

/** Whether `work` succeeds on a file in the temporary folder, whose file system may lack ACLs or attributes. */
const worksOnAFile = (work: (file: string) => unknown) => {
  const folder = fs.mkdtempSync(join(tmpdir(), "bezalel-test-"))
  try {
    fs.writeFileSync(join(folder, "a"), "")
    return work(join(folder, "a")) !== false
  } catch {
    return false
  } finally {
    fs.rmSync(folder, { recursive: true })
  }
}
const hasAcls = worksOnAFile((file) => canRun("setfacl", "-m", "u:1234:r", file))
const hasAttributes = worksOnAFile((file) => setAttributeSync(file, "user.a", "1"))

const setfacl = (...args: Array<string>) => execFileSync("setfacl", args)
const getfacl = (file: string) => execFileSync("getfacl", ["-cnp", file], { encoding: "utf8" })
const PRIVATE = "u::rw,u:1234:rw,g::-,o::-"
const patch = unified("a", "@@ -1 +1 @@\n-1\n+2")
const edit = { old_string: "1", new_string: "2" }

type Place = Awaited<ReturnType<typeof workspace>>
const writers: Array<[string, (s: Place) => Promise<unknown>]> = [
  ["write", (s) => s.ok("write", { file_path: "a", content: "2\n" })],
  ["edit", (s) => s.ok("edit", { file_path: "a", ...edit })],
  ["multiedit", (s) => s.ok("multiedit", { file_path: "a", edits: [edit] })],
  ["a patch", (s) => s.ok("apply_patch", { patch })],
  [
    "a deletion and an addition",
    (s) => s.ok("apply_patch", { patch: "*** Begin Patch\n*** Delete File: a\n*** Add File: a\n+2\n*** End Patch" }),
  ],
  ["a download", (s) => s.run((ws) => ws.receive("a", Stream.make(Buffer.from("2\n"))))],
]

describe.runIf(hasAcls)("against getfacl", () => {
  test.each(writers)("%s keeps the ACL, and still replaces the file in one step", async (_, change) => {
    const s = await workspace({ files: { a: "1\n" } })
    setfacl("--set", PRIVATE, s.at("a"))
    const [acl, { ino }] = [getfacl(s.at("a")), fs.statSync(s.at("a"))]
    await change(s)
    expect([s.read("a"), getfacl(s.at("a"))]).toEqual(["2\n", acl])
    expect(fs.statSync(s.at("a")).ino).not.toBe(ino)
  })

  test.each(writers)("%s does not add the folder's default ACL", async (_, change) => {
    const s = await workspace({ files: { a: "1\n" } })
    fs.chmodSync(s.at("a"), 0o660)
    setfacl("-d", "-m", "u:1234:rw", s.dir)
    const acl = getfacl(s.at("a"))
    await change(s)
    expect([s.read("a"), getfacl(s.at("a"))]).toEqual(["2\n", acl])
  })

  test("a new file gets the default ACL, and a copy that of its source", async () => {
    const s = await workspace({ files: { a: "1\n" } })
    setfacl("--set", PRIVATE, s.at("a"))
    setfacl("-d", "-m", "u:2345:rw", s.dir)
    s.write({ plain: "" })
    await s.ok("write", { file_path: "d/new", content: "" })
    await s.ok("apply_patch", { patch: "diff --git a/a b/copy\ncopy from a\ncopy to copy\n" })
    expect([getfacl(s.at("d/new")), getfacl(s.at("copy"))]).toEqual([getfacl(s.at("plain")), getfacl(s.at("a"))])
  })

  test("a rollback brings back the ACL", async () => {
    const fileSystem = patchedFileSystem((real) => ({
      rename: (from, to) => (to.endsWith("/b") ? errno("EIO") : real.rename(from, to)),
    }))
    const s = await workspace({ files: { a: "1\n", b: "1\n" }, layers: { fileSystem } })
    setfacl("--set", PRIVATE, s.at("a"))
    const acl = getfacl(s.at("a"))
    await s.fails("apply_patch", { patch: patch + unified("b", "@@ -1 +1 @@\n-1\n+2") })
    expect([s.read("a"), getfacl(s.at("a"))]).toEqual(["1\n", acl])
  })
})

describe.runIf(hasAttributes)("extended attributes", () => {
  test.each(writers)("%s keeps them", async (_, change) => {
    const s = await workspace({ files: { a: "1\n" } })
    const values = { "user.bytes": Buffer.from([0, 255, 1]), "user.empty": Buffer.alloc(0) }
    for (const [name, value] of Object.entries(values)) setAttributeSync(s.at("a"), name, value)
    await change(s)
    expect(Object.keys(values).map((name) => getAttributeSync(s.at("a"), name))).toEqual(Object.values(values))
  })

  const hasPython = canRun("python3", "-c", "import os; os.setxattr")
  test.runIf(hasPython)("a file with one that cannot be copied is written in place", async () => {
    const s = await workspace({ files: { a: "1\n" } })
    const python = (code: string) =>
      execFileSync("python3", ["-c", `import os; ${code}`], { cwd: s.dir, encoding: "utf8" })
    // The library cannot list a name that is not UTF-8.
    python(String.raw`os.setxattr("a", b"user.\xff", b"kept")`)
    await s.ok("edit", { file_path: "a", ...edit })
    expect(python(String.raw`print(os.getxattr("a", b"user.\xff"))`)).toBe("b'kept'\n")
    expect([s.read("a"), fs.readdirSync(s.dir)]).toEqual(["2\n", ["a"]])
  })
})

test("the content of a private file is never readable on its way, to a copy either", async () => {
  const modes: Array<number> = []
  const fileSystem = patchedFileSystem((real) => ({
    writeFile: (path, ...rest) =>
      Effect.tap(real.writeFile(path, ...rest), () => modes.push(fs.statSync(path).mode & 0o777)),
  }))
  const s = await workspace({ files: { a: "1\n" }, layers: { fileSystem } })
  fs.chmodSync(s.at("a"), 0o600)
  await s.ok("apply_patch", { patch: `diff --git a/a b/copy\ncopy from a\ncopy to copy\n${patch}` })
  expect(modes).toEqual([0o600, 0o600])
})
