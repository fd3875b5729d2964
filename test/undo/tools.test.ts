import { execFileSync } from "node:child_process"
import * as fs from "node:fs"
import * as Effect from "effect/Effect"
import { describe, expect, test } from "vitest"
import { git, tempFolder, treeOf, withUndo } from "./support.ts"

describe("changes", () => {
  test("lists steps newest first, with tool, time and files; a call that changes nothing is none", async () => {
    const s = await withUndo({ files: { a: "1\n", "d/b": "2\n" } })
    expect(await s.ok("changes")).toBe("No changes are recorded.")
    await s.sh("rm -r d; echo > 'new\nStep 9'")
    await s.sh("touch a; cat a")
    await s.ok("edit", { file_path: "a", old_string: "1", new_string: "one" })
    await s.fails("edit", { file_path: "a", old_string: "absent", new_string: "x" })
    expect(await s.ok("changes")).toMatch(/^Step 2 at \d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ by edit\n/)
    expect(await s.steps()).toBe(
      "Step 2 by edit\n  changed a\nStep 1 by bash `rm -r d; echo > 'new Step 9'`\n" +
        '  removed d/\n  removed d/b\n  created "new\\nStep 9"',
    )
    expect(await s.steps({ since: 2 })).toBe("Step 2 by edit\n  changed a")
    expect(await s.steps({ path: "d/b" })).toMatch(/^Step 1 .*\n {2}removed d\/b$/)
    expect(await s.fails("changes", { since: 3 })).toContain("there is no step 3. Steps 1 to 2 are kept")
    expect(await s.fails("undo", { step: 1, path: "/etc" })).toContain("outside the workspace")
  })

  test("counts a file's other hard links in the step that wrote it", async () => {
    const s = await withUndo({ files: { a: "1\n" } })
    await s.sh("ln a b")
    await s.ok("write", { file_path: "a", content: "2\n" })
    expect(await s.steps({ since: 2 })).toBe("Step 2 by write\n  changed a\n  changed b")
  })

  test("gives a diff that git applies", async () => {
    const lines = (word: string) => Array.from({ length: 4000 }, (_, i) => `${word}${i}\n`).join("")
    const files = { a: "1\r\n2", gone: "x\n", "a b": "x\n", tool: "", link: "x\n", big: lines("a") }
    const s = await withUndo({ files, settings: { maxOutput: 200_000 } })
    const copy = tempFolder()
    fs.cpSync(s.dir, copy, { recursive: true })
    await s.sh("echo 3 >> a; rm gone; mkdir d; echo é > d/é; chmod +x tool; ln -sf a link; touch empty; echo > 'a b'")
    await s.ok("write", { file_path: "big", content: lines("b") })
    execFileSync("git", ["apply", "--whitespace=nowarn"], { cwd: copy, input: await s.ok("changes", { diff: true }) })
    expect(treeOf(copy)).toEqual(s.tree())
    expect(await s.ok("changes", { diff: true, since: 2 })).not.toContain("gone")
    await s.sh("head -c 100 /dev/zero > bin")
    expect(await s.ok("changes", { diff: true, path: "bin" })).toContain("Binary files /dev/null and b/bin differ")
  })

  test("gives a binary file the header that git gives it", async () => {
    const s = await withUndo({ files: { a: "\0one", b: "1\n", c: "\0gone" } })
    await s.sh("git init -q . && git add .")
    await s.sh("printf '\\0two' > a; echo 2 > b; rm c")
    const input = await s.ok("changes", { diff: true })
    for (const path of ["a", "c"]) expect(input).toContain(git(s.dir, "diff", "--full-index", "--", path))
    execFileSync("git", ["apply", "-R"], { cwd: s.dir, input })
    expect(git(s.dir, "diff")).toBe("")
  })

  test("fits a small budget, and says how to get the rest", async () => {
    const s = await withUndo({ settings: { maxOutput: 500 } })
    for (let step = 0; step < 6; step++) await s.sh(`for i in $(seq 40); do echo ${step} > file$i; done`)
    expect(await s.ok("changes")).toMatch(/^Step 6 .*\[37 more: pass path.*\[\d earlier steps not listed.*\]$/s)
    expect(await s.ok("changes", { diff: true })).toMatch(/^diff --git.*\[Diff truncated in file\d+, before.*\]$/s)
    expect(await s.undo(1)).toMatch(/^Restored 40 paths.*\[\d+ more not listed\]$/s)
  })
})

describe("undo", () => {
  test("lists the files, keeps to path, and can be undone", async () => {
    const s = await withUndo({ files: { a: "1", "d/e/b": "2", "d/c": "3" } })
    await s.sh("chmod 750 d; chmod 500 d/e")
    await s.sh("chmod 700 d/e; rm -r d; echo 9 > a")
    const after = s.tree()
    expect(await s.undo(2, "d/e/b")).toBe(
      "Restored 3 paths to before step 2. This is step 3.\n  created d/\n  created d/e/\n  created d/e/b",
    )
    expect(s.tree()).toEqual({ ...after, d: "folder 750", "d/e": "folder 500", "d/e/b": "file 644 2" })
    expect(await s.undo(2, "d/e")).toBe("Nothing was changed: that path is as it was before step 2.")
    await s.undo(3)
    expect(s.tree()).toEqual(after)
  })

  test.each(["link", "folder/a", "folder", "folder/inner"])("path %s selects what it leads to", async (path) => {
    const s = await withUndo({ files: { "d/a": "1", other: "1" } })
    await s.sh("ln -s d/a link; ln -s d folder; ln -s a d/inner")
    await s.sh("rm d/a other")
    expect(await s.steps({ path })).toContain("removed d/a")
    await s.undo(2, path)
    expect([s.read("d/a"), s.exists("other")]).toEqual(["1", false])
    await s.undo(1, "link")
    expect([s.exists("link"), s.exists("folder")]).toEqual([false, true])
  })

  test.each([
    "mkdir -p ro/d; echo z > ro/d/z; chmod -R a-w ro",
    "chmod 755 app; rm app/b; chmod 555 app; echo 2 > a",
    "chmod 755 app/in; touch app/in/new; echo 2 > app/in/c; chmod 500 app/in",
  ])("works in read-only folders without root's rights: %s", async (command) => {
    const settings = { workdir: tempFolder(), dataDir: tempFolder() }
    const s = await withUndo({ settings, files: { a: "1", "app/b": "1", "app/in/c": "1" } })
    await s.sh("chmod 555 app app/in")
    const before = s.tree()
    await s.sh(command)
    const after = s.tree()
    const isRoot = process.geteuid?.() === 0
    if (isRoot) execFileSync("chown", ["-R", "1234", settings.workdir, settings.dataDir])
    if (isRoot) process.seteuid?.(1234)
    try {
      await s.undo(2)
      expect(s.tree()).toEqual(before)
      await s.undo(3)
      expect(s.tree()).toEqual(after)
    } finally {
      if (isRoot) process.seteuid?.(0)
      execFileSync("chmod", ["-R", "u+w", s.dir])
    }
  })

  test("does not say that a file behind a link to the outside is as it was", async () => {
    const s = await withUndo()
    await s.sh(`ln -s ${tempFolder()} out; echo 1 > out/a`)
    expect(await s.fails("undo", { step: 1, path: "out/a" })).toContain("outside the workspace")
    expect(await s.undo(1, "out")).toContain("removed out")
  })

  test("writes nothing through a link that took a folder's place", async () => {
    const outside = tempFolder()
    fs.writeFileSync(`${outside}/a`, "theirs")
    const s = await withUndo({ files: { "d/a": "ours" } })
    await s.sh(`rm -r d; ln -s ${outside} d`)
    expect(await s.undo(1, "d/a")).toMatch(/Nothing was changed\.\n.*\(d\/a\): a file or link stands in place/)
    await s.undo(1)
    expect([s.read("d/a"), treeOf(outside)]).toEqual(["ours", { a: "file 644 theirs" }])
  })

  test("records what an outside writer or a job changed, so undoing loses nothing", async () => {
    const s = await withUndo({ files: { a: "1" } })
    await s.sh("mkfifo .git; echo 2 > a")
    const started = await s.ok("bash", { command: "read < .git; echo job > b", run_in_background: true })
    s.write({ a: "outside" })
    await fs.promises.writeFile(s.at(".git"), "\n")
    await s.ok("job_output", { job_id: /ID: (\S+)/.exec(started)?.[1], wait_for: "never printed" })
    await s.undo(1)
    expect([s.read("a"), s.exists("b")]).toEqual(["1", false])
    expect(await s.steps()).toContain("Step 2 by a job or an outside writer\n  changed a\n  created b\n")
    await s.undo(3)
    expect([s.read("a"), s.read("b")]).toEqual(["outside", "job\n"])
  })

  test("parallel edits are a step each, and do not wait for a command; commands that overlap are all named", async () => {
    const names = ["a", "b", "c", "d"]
    const s = await withUndo({ files: Object.fromEntries(names.map((name) => [name, "1"])) })
    const gate = `${tempFolder()}/gate`
    const slow = s.sh(`touch ${gate}; while [ -e ${gate} ]; do sleep 0.02; done`)
    await expect.poll(() => fs.existsSync(gate), { timeout: 20_000 }).toBe(true)
    await Promise.all(names.map((file_path) => s.ok("edit", { file_path, old_string: "1", new_string: "2" })))
    await s.sh("touch e")
    fs.rmSync(gate)
    await slow
    const steps = await s.steps()
    expect(steps).toMatch(/^Step 5 by bash `touch \S+.*` or bash `touch e`, which ran together\n {2}created e\n/)
    expect(steps).toMatch(/(\nStep \d by edit\n {2}changed [a-d]){4}$/)
  })

  test("is not offered, and stores nothing, when it is off or the server is read-only", async () => {
    for (const off of [{ undo: false }, { readOnly: true }]) {
      const dataDir = tempFolder()
      const s = await withUndo({ settings: { ...off, dataDir } })
      await s.call("bash", { command: "touch a" })
      const names = (await Effect.runPromise(s.harness.toolbox.list)).map(({ name }) => name)
      expect(names.filter((name) => name === "undo" || name === "changes")).toEqual([])
      expect(Object.keys(treeOf(dataDir)).filter((path) => path.includes("/undo"))).toEqual([])
    }
  })
})

describe("what is covered", () => {
  const files = { ".gitignore": ".env\nout/\n", ".env": "secret", "out/x/a": "1", "node_modules/p/a": "1" }

  test("an ignored file only when a file tool changes it", async () => {
    const s = await withUndo({ files })
    await s.sh("echo 2 > out/x/a; echo 2 > node_modules/p/a; touch out/b")
    expect(await s.latest()).toBe(0)
    const before = s.tree()
    await s.ok("write", { file_path: ".env", content: "lost" })
    await s.ok("write", { file_path: "out/y/new", content: "new" })
    await s.ok("delete", { file_path: "out", recursive: true })
    await s.ok("delete", { file_path: "node_modules", recursive: true })
    await s.undo(1)
    expect(s.tree()).toEqual(before)
  })

  test("an ignored file that came back unseen is recorded before undo replaces it", async () => {
    const s = await withUndo({ files })
    await s.ok("delete", { file_path: ".env" })
    await s.sh("printf second > .env")
    await s.undo(1)
    expect(s.read(".env")).toBe("secret")
    await s.undo(2)
    expect(s.read(".env")).toBe("second")
  })

  test("a file that used to be ignored is never deleted, nor is a folder that holds an ignored one", async () => {
    const s = await withUndo({ files })
    await s.sh("mkdir -p d/node_modules; touch d/a d/node_modules/p")
    await s.sh("rm .gitignore; touch new")
    await s.sh("echo changed > out/x/a")
    expect(await s.undo(1)).toContain("(d): the folder holds files that are not to be removed")
    expect([s.read(".env"), s.read("out/x/a"), s.exists("d/node_modules/p")]).toEqual(["secret", "1", true])
    expect([s.exists("new"), s.exists("d/a")]).toEqual([false, false])
  })

  test.each([
    ["mv .env .env.bak", ".env.bak", "secret"],
    ["mv out out.old", "out.old/x/a", "1"],
    ["mkdir d; mv out/x/a d/a", "d/a", "1"],
    ["mv .env a", "a", "secret"],
    ["mv big small; truncate -s 2 small", "small", "xx"],
  ])("what came from an uncovered place stays, and is named: %s", async (command, path, content) => {
    const s = await withUndo({ files: { ...files, a: "a", big: "x".repeat(99) }, limits: { fileBytes: 50 } })
    await s.sh("sleep 0.1")
    await s.sh(`${command}; touch new`)
    await s.sh(`mv ${path} further`)
    expect(await s.undo(1)).toContain("from a place that undo does not cover")
    expect([s.read(path), s.exists("new"), s.exists("further")]).toEqual([content, false, false])
    await s.undo(1, "a")
    expect(s.read("a")).toBe("a")
  })

  test("a move or link of what is covered is undone exactly", async () => {
    const s = await withUndo({ files: { a: "1", b: "2", "d/e/c": "3" } })
    await s.sh("ln -s a link; sleep 0.1")
    const before = s.tree()
    await s.sh("mv a a2; echo more >> a2; mv d d2; mv link link2; ln b b2; cp -p b b3")
    expect(await s.undo(2)).not.toContain("leaves out")
    expect(s.tree()).toEqual(before)
  })

  test("a file that git starts to track, and never .git, whatever git would convert", async () => {
    const s = await withUndo({ files: { ...files, ".gitattributes": "* text=auto\n", a: "1\r\n2\n" } })
    await s.sh("git init -q . && git add . && git add -f .env")
    await s.ok("write", { file_path: ".git/note", content: "x" })
    expect(await s.latest()).toBe(0)
    await s.sh("rm .env a; git add -A; mkdir sub; git init -q sub")
    const inGit = treeOf(s.at(".git"))
    await s.undo(1)
    expect([s.read(".env"), s.read("a"), treeOf(s.at(".git"))]).toEqual(["secret", "1\r\n2\n", inGit])
    expect(git(s.at("sub"), "rev-parse", "--show-toplevel").trim()).toBe(s.at("sub"))
  })

  test("not the data folder, if the workspace contains it", async () => {
    const workdir = tempFolder()
    const s = await withUndo({ settings: { workdir, dataDir: `${workdir}/data` } })
    await s.sh("touch a")
    await s.sh("true")
    expect(await s.steps()).toBe("Step 1 by bash `touch a`\n  created a")
  })

  test("changes names what is too large or special, and undo leaves it", async () => {
    const s = await withUndo({ files: { big: "x".repeat(20), grows: "x" }, limits: { fileBytes: 10 } })
    expect(await s.steps()).toContain("[Undo leaves out 1 path (big): too large to copy]")
    await s.sh("rm big; seq 20 > grows; mkfifo pipe; touch a $'\\377'")
    const result = await s.undo(1)
    expect(result).toMatch(/Restored 1 path.*\(big, grows\): too large.*\(pipe, .\): a socket, FIFO/s)
    expect(fs.readdirSync(s.dir).sort()).toEqual(["grows", "pipe", "\uFFFD"])
  })

  test.each([{ entries: 3 }, { treeBytes: 2 }])("changes names a tree past %o", async (limits) => {
    const s = await withUndo({ files: { "a/1": "1", "a/2": "2", "b/1": "3" }, limits })
    expect(await s.steps()).toMatch(/Undo leaves out 1 path \(b(\/1)?\): past the limit on the size of the tree/)
    await s.ok("write", { file_path: "b/1", content: "4" })
    await s.undo(1)
    expect(s.read("b/1")).toBe("3")
  })
})
