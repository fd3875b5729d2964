import * as fs from "node:fs"
import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import { expect, test } from "vitest"
import { versionOf } from "../../src/domain/files/version.ts"
import { isWithin } from "../../src/domain/path/within.ts"
import { localPaths } from "../../src/platform/inline-io.ts"
import type { Workspace } from "../../src/services/files.ts"
import { patchedFileSystem } from "../../src/testing/file-system.ts"
import { sidecar } from "../support/sidecar.ts"
import { errno, reusedSidecar, workspace } from "./support.ts"

const withFiles = await reusedSidecar()

const tree = (dir: string) =>
  Object.fromEntries(
    fs.readdirSync(dir, { recursive: true, encoding: "utf8" }).map((name) => {
      const stat = fs.statSync(`${dir}/${name}`)
      return [name, stat.isFile() ? `${stat.mode & 0o700} ${fs.readFileSync(`${dir}/${name}`)}` : "/"]
    }),
  )

test("write creates, updates and honours versions", async () => {
  const s = withFiles()
  const made = await s.ok("write", { file_path: "d/e/a", content: "a\r\nb" })
  expect(made).toMatch(/^Created d\/e\/a \(2 lines\)\nVersion: /)
  expect(fs.statSync(s.at("d/e/a")).mode & 0o777).toBe(0o666 & ~process.umask())
  const stale = { file_path: "d/e/a", expected_version: made.match(/Version: (\w+)/)![1] }
  expect(await s.ok("write", { ...stale, content: "a\n" })).toMatch(
    /^Updated d\/e\/a: was 2 lines, now 1 lines\n.*CRLF/,
  )
  const edit = { old_string: "a", new_string: "b" }
  for (const [tool, args] of Object.entries({ write: { content: "" }, edit, multiedit: { edits: [edit] }, delete: {} }))
    expect(await s.fails(tool, { ...stale, ...args })).toMatch(/has changed/)
  expect(await s.fails("write", { ...stale, file_path: "gone", content: "" })).toMatch(/does not exist/)
  expect(await s.fails("write", { file_path: "new/", content: "" })).toMatch(/slash/)
  expect(await s.fails("write", { file_path: "d/e/a/b", content: "" })).toMatch(/not a directory/)
  expect([s.read("d/e/a"), fs.readdirSync(s.dir)]).toEqual(["a\n", ["d"]])
})

test("parallel edits through every kind of link all land", async () => {
  const s = withFiles({ "d/a": Array.from({ length: 40 }, (_, i) => `<old ${i}>\n`).join("") })
  fs.symlinkSync("d/a", s.at("link"))
  fs.symlinkSync("d", s.at("folder"))
  fs.linkSync(s.at("d/a"), s.at("hard"))
  const names = ["d/a", "link", "folder/a", "hard"]
  await Promise.all(
    Array.from({ length: 40 }, (_, i) =>
      s.ok("edit", { file_path: names[i % 4], old_string: `<old ${i}>`, new_string: "<n>" }),
    ),
  )
  for (const name of names) expect(s.read(name)).toBe("<n>\n".repeat(40))
})

test("a file is created once, also through a dangling link", async () => {
  const s = withFiles()
  fs.symlinkSync("new/a", s.at("link"))
  const results = await Promise.all(
    ["link", "new/a", "link"].map((file_path) => s.call("edit", { file_path, old_string: "", new_string: "x" })),
  )
  expect(results.filter(({ isError }) => !isError)).toHaveLength(1)
  expect([s.read("new/a"), fs.readlinkSync(s.at("link"))]).toEqual(["x", "new/a"])
})

test("paths mean what they mean to a shell", async () => {
  const s = withFiles({ "d/e/x": "", "d/a": "inner", a: "outer" })
  fs.symlinkSync("d/e", s.at("link"))
  fs.symlinkSync("loop", s.at("loop"))
  expect(await s.ok("view", { file_path: "link/../a" })).toMatch(/inner/)
  expect(await s.fails("view", { file_path: "loop" })).toMatch(/ELOOP/)
})

test.runIf(process.geteuid?.() === 0)("owner and set-id bits survive", async () => {
  const s = withFiles({ a: "a" })
  fs.chownSync(s.at("a"), 1234, 2345)
  fs.chmodSync(s.at("a"), 0o4751)
  await s.ok("write", { file_path: "a", content: "" })
  expect(fs.statSync(s.at("a"))).toMatchObject({ uid: 1234, gid: 2345, mode: 0o104751, size: 0 })
})

test.each<[string, Parameters<typeof patchedFileSystem>[0]]>([
  ["a mounted file", () => ({ rename: () => errno("EBUSY") })],
  ["another's file", () => ({ chown: () => errno("EPERM") })],
  ["a file in a read-only directory", () => ({ writeFile: () => errno("EACCES") })],
])("%s is written in place", async (_, patch) => {
  const s = await sidecar({ files: { a: "long" }, layers: { fileSystem: patchedFileSystem(patch) } })
  const { ino } = fs.statSync(s.at("a"))
  await s.ok("write", { file_path: "a", content: "x" })
  expect([s.read("a"), fs.statSync(s.at("a")).ino, fs.readdirSync(s.dir)]).toEqual(["x", ino, ["a"]])
})

test("a read-only file is refused", async () => {
  const s = await sidecar({
    files: { a: "a" },
    layers: { fileSystem: patchedFileSystem(() => ({ access: () => errno("EACCES") })) },
  })
  fs.chmodSync(s.at("a"), 0o444)
  expect(await s.fails("write", { file_path: "a", content: "x" })).toMatch(/permission denied/)
  expect(s.read("a")).toBe("a")
})

/** Writes half of any content that starts with NEW, and then does `next`. */
const halfway = (next: (rest: Effect.Effect<void, unknown>) => Effect.Effect<void, unknown>) =>
  patchedFileSystem((real) => ({
    writeFile: (path, bytes, options) =>
      `${bytes}`.startsWith("NEW")
        ? Effect.zipRight(real.writeFile(path, bytes.subarray(0, 3), options), next(real.writeFile(path, bytes)))
        : real.writeFile(path, bytes, options),
    open: (path, options) =>
      Effect.map(real.open(path, options), (file) => {
        const write = file.writeAll.bind(file)
        return Object.assign(file, {
          writeAll: (bytes: Buffer) =>
            `${bytes}`.startsWith("NEW")
              ? Effect.zipRight(write(bytes.subarray(0, 3)), next(write(bytes.subarray(3))))
              : write(bytes),
        })
      }),
  }))

test("a full disk leaves the old content and nothing else", async () => {
  const s = await sidecar({ files: { a: "old a", b: "old b" }, layers: { fileSystem: halfway(() => errno("ENOSPC")) } })
  fs.linkSync(s.at("b"), s.at("c"))
  const before = tree(s.dir)
  for (const file_path of ["a", "b", "d/e/f"])
    expect(await s.fails("write", { file_path, content: "NEW content" })).toMatch(/no space/)
  expect(tree(s.dir)).toEqual(before)
})

test("a write in place is neither seen half done nor interrupted", async () => {
  const [reached, go] = [Effect.runSync(Deferred.make<void>()), Effect.runSync(Deferred.make<void>())]
  const fileSystem = halfway((rest) => Effect.all([Deferred.succeed(reached, undefined), Deferred.await(go), rest]))
  const s = await sidecar({ files: { a: "old old" }, layers: { fileSystem } })
  fs.linkSync(s.at("a"), s.at("b"))
  const writer = Effect.runFork(s.harness.ok("write", { file_path: "a", content: "NEW new" }))
  await Effect.runPromise(Effect.zipRight(Deferred.await(reached), Fiber.interruptFork(writer)))
  const seen = s.ok("view", { file_path: "b" })
  for (let i = 0; i < 3; i++) await s.fails("view", { file_path: "other" })
  Effect.runSync(Deferred.succeed(go, undefined))
  expect(await seen).toMatch(/^1\|NEW new/)
})

test("a change to several files is undone whichever rename fails", async () => {
  let countdown = 0
  const fileSystem = patchedFileSystem((real) => ({
    rename: (from, to) => Effect.suspend(() => (countdown-- === 0 ? errno("EIO") : real.rename(from, to))),
  }))
  const w = await workspace({ files: { a: "a", b: "b", c: "c", m: "m" }, layers: { fileSystem } })
  const before = tree(w.dir)
  const content = Buffer.from("new")
  const change = (ws: Workspace["Type"]) =>
    ws.change(
      [{ path: "a" }, { path: "b", itself: true }, { path: "c" }, { path: "x/y/c" }, { path: "n/n" }, { path: "m" }],
      ([a, b, c, to, n, m]) =>
        Effect.succeed({
          changes: [
            { _tag: "Write", entry: a, content, mode: 0o700 },
            { _tag: "Chmod", entry: m, mode: 0o700 },
            { _tag: "Remove", entry: b },
            { _tag: "Write", entry: c, content },
            { _tag: "Move", entry: c, to },
            { _tag: "Write", entry: n, content },
          ] as const,
        }),
    )
  let failures = 0
  for (; await w.run((ws) => Effect.isFailure(change(ws))); countdown = ++failures) expect(tree(w.dir)).toEqual(before)
  expect(failures).toBeGreaterThan(4)
  expect(tree(w.dir)).toEqual({
    a: "448 new",
    m: "448 m",
    n: "/",
    "n/n": "384 new",
    x: "/",
    "x/y": "/",
    "x/y/c": "384 new",
  })
})

test("a failed change brings back an empty folder, and takes away a new file", async () => {
  const fileSystem = patchedFileSystem(() => ({ chmod: () => errno("EIO") }))
  const w = await workspace({ files: { a: "a" }, layers: { fileSystem } })
  fs.mkdirSync(w.at("d"))
  const before = tree(w.dir)
  const change = (ws: Workspace["Type"]) =>
    ws.change([{ path: "d", itself: true }, { path: "n/n" }, { path: "a" }], ([d, n, a]) =>
      Effect.succeed({
        changes: [
          { _tag: "Remove", entry: d },
          { _tag: "Write", entry: n, content: Buffer.from("new") },
          { _tag: "Chmod", entry: a, mode: 0o700 },
        ] as const,
      }),
    )
  await expect(w.run(change)).rejects.toThrow(/cannot set the mode of a/)
  expect(tree(w.dir)).toEqual(before)
})

test("a file that is too large to edit still has a version", async () => {
  const s = withFiles({ a: "" })
  const size = 65 * 2 ** 20
  fs.truncateSync(s.at("a"), size)
  expect(await s.fails("edit", { file_path: "a", old_string: "a", new_string: "b" })).toMatch(/too large.*64 MiB/)
  await s.ok("delete", { file_path: "a", expected_version: versionOf(Buffer.alloc(size)) })
})

test("a file that may be written but not read is replaced", async () => {
  const fileSystem = patchedFileSystem(() => ({ readFile: () => errno("EACCES") }))
  const s = await sidecar({ files: { a: "old" }, layers: { fileSystem } })
  expect(await s.ok("write", { file_path: "a", content: "new" })).toMatch(/^Updated a: now 1 lines/)
  expect(s.read("a")).toBe("new")
})

test("delete removes a link and never its target", async () => {
  const s = withFiles({ "d/a": "a" })
  for (const file_path of ["link", "link/", "link/."]) {
    fs.symlinkSync("d", s.at("link"))
    expect(await s.ok("delete", { file_path, recursive: true })).toBe("Deleted link: link")
  }
  expect(await s.fails("delete", { file_path: "d" })).toMatch(/not empty; set recursive/)
  expect(await s.ok("delete", { file_path: "d/a" })).toBe("Deleted file: d/a")
  expect(await s.ok("delete", { file_path: "d" })).toBe("Deleted directory: d")
  expect(await s.fails("delete", { file_path: "d" })).toMatch(/not found/)
})

test("delete refuses the workspace, home and their ancestors", async () => {
  const outer = withFiles({ "top/work/sub/a": "a", "users/me/a": "home" })
  fs.symlinkSync("users", outer.at("people"))
  fs.symlinkSync(outer.dir, outer.at("top/work/up"))
  const s = await sidecar({ settings: { workdir: outer.at("top/work"), env: { HOME: outer.at("people/me") } } })
  expect(await s.ok("view", { file_path: "~/a" })).toMatch(/home/)
  for (const file_path of [
    ".",
    "..",
    "sub/..",
    "../work/",
    "up/top",
    "up/top/work",
    "~",
    "~/",
    "up/users",
    "up/people",
  ])
    expect(await s.fails("delete", { file_path, recursive: true })).toMatch(/refusing/)
  expect(await s.ok("delete", { file_path: "sub", recursive: true })).toMatch(/Deleted directory/)
  expect(["/", "/home", "/home/me", "/home/m", "/home/me/x"].map((path) => isWithin(path, "/home/me"))).toEqual([
    true,
    true,
    true,
    false,
    false,
  ])
})

test("only paths on a local file system are handled on the main thread", () => {
  const isLocal = localPaths(
    "a / overlay rw\nb /data nfs4 rw\nc /data/my\\040cache tmpfs rw\nd /mnt ext4 rw\ne /mnt fuse.s3 rw\n",
  )
  const paths = ["/src/a", "/database", "/data/my cache/a", "/data", "/data/a", "/mnt/a"]
  expect(paths.filter(isLocal)).toEqual(paths.slice(0, 3))
  expect(localPaths("")("/a")).toBe(false)
})

test("a file that is written, and then moved with its folder, leaves no backup", async () => {
  const w = await workspace({ files: { "d/a": "old" } })
  await w.run((ws) =>
    ws.change([{ path: "d/a" }, { path: "d", itself: true }, { path: "e" }], ([a, d, to]) =>
      Effect.succeed({
        changes: [
          { _tag: "Write", entry: a, content: Buffer.from("new") },
          { _tag: "Move", entry: d, to },
        ] as const,
      }),
    ),
  )
  expect(tree(w.dir)).toEqual({ e: "/", "e/a": "384 new" })
})
