// The system calls of the built program, as strace sees them. strace also makes a sync fail, or wait.
import { spawn } from "node:child_process"
import * as fs from "node:fs"
import { describe, expect, onTestFinished, test } from "vitest"
import { BIN, client, eventually, sandbox } from "../support/server.ts"
import { canRun, unified } from "./support.ts"

// With -D the server is our own child, and strace ends with it.
const STRACE = ["-D", "-f", "-y", "-e", "trace=/^(fsync|fdatasync|rename|link|unlink)(at2?)?$"]

const traced = async (...options: Array<string>) => {
  const box = sandbox({ "ws/a": "1\n", "ws/b": "1\n", "ws/c": "1\n", "ws/d": "1\n", "ws/e": "1\n" })
  const server = [process.execPath, BIN, "--host", "127.0.0.1", "--port", "0", "--workdir", box.dir]
  const child = spawn("strace", [...STRACE, "-o", box.at("trace"), ...options, ...server], { env: box.env })
  const exited = new Promise((done) => child.on("exit", done))
  onTestFinished(async () => {
    child.kill("SIGKILL")
    await exited
  })
  let stderr = ""
  child.stderr.on("data", (chunk) => (stderr += chunk))
  const url = await eventually(() => stderr.match(/http:\/\/[\d.:]+\/mcp/)![0])
  const calls = () => fs.readFileSync(box.at("trace"), "utf8").split("\n")
  return { ...client(url), dir: box.dir, calls, read: (name: string) => fs.readFileSync(`${box.dir}/${name}`, "utf8") }
}

const edit = (file_path: string) => ({ file_path, old_string: "1", new_string: "2" })

describe.runIf(canRun("strace", ...STRACE, "-o", "/dev/null", "true"))("under strace", { timeout: 60_000 }, () => {
  test("content is synced before it gets its name, and a new name before a removed file goes", async () => {
    const s = await traced()
    await s.text("edit", edit("a"))
    const removal = "--- a/c\n+++ /dev/null\n@@ -1 +0,0 @@\n-1\n"
    const creation = "--- /dev/null\n+++ b/sub/new\n@@ -0,0 +1 @@\n+1\n"
    await s.text("apply_patch", { patch: unified("b", "@@ -1 +1 @@\n-1\n+2") + removal + creation })
    const calls = s.calls()
    const indexOf = (call: string, path: string) => {
      const index = calls.findIndex((line) => new RegExp(` ${call}\\w*\\(`).test(line) && line.includes(path))
      expect(index, `${call} of ${path}`).toBeGreaterThan(-1)
      return index
    }
    const temporaryIn = (index: number) => calls[index]!.match(/\.bezalel-[\w-]+\.tmp/)![0]
    for (const [call, name] of [
      ["rename", "a"],
      ["rename", "b"],
      ["link", "sub/new"],
    ]) {
      const named = indexOf(call, `${s.dir}/${name}"`)
      expect(indexOf("fsync", temporaryIn(named))).toBeLessThan(named)
    }
    const gone = indexOf("unlink", temporaryIn(indexOf("rename", `${s.dir}/c"`)))
    for (const folder of [s.dir, `${s.dir}/sub`]) expect(indexOf("fsync", `<${folder}>`)).toBeLessThan(gone)
  })

  test("an edit syncs its content, and nothing else", async () => {
    const s = await traced()
    await s.text("edit", edit("a"))
    const syncs = s.calls().filter((line) => /sync\(/.test(line) && !line.includes("/undo/"))
    expect(syncs).toEqual([expect.stringMatching(/\.bezalel-.*\.tmp/)])
  })

  test("a sync that fails leaves the old file", async () => {
    const s = await traced("-e", "inject=fsync:error=EIO")
    expect(await s.text("edit", edit("a"))).toMatch(/cannot write a.*EIO/)
    expect([s.read("a"), fs.readdirSync(s.dir)]).toEqual(["1\n", [..."abcde"]])
  })

  test("other calls are answered while syncs wait", async () => {
    const s = await traced("-e", "inject=fsync:delay_enter=3s")
    // A file of this size is read by the same pool of threads that the syncs use.
    fs.writeFileSync(`${s.dir}/large`, "line\n".repeat(100_000))
    const edits = [..."abcde"].map((name) => s.text("edit", edit(name)).catch(() => "the server was stopped"))
    await eventually(() =>
      expect(
        s
          .calls()
          .join("\n")
          .match(/fsync\(/g)!.length,
      ).toBeGreaterThan(2),
    )
    const view = s.text("view", { file_path: "large", limit: 1 })
    expect(await Promise.race([view, ...edits])).toMatch(/^1\|line/)
  })
})
