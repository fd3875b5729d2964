import { expect, it, onTestFinished } from "vitest"
import { start } from "./scripted.ts"

const roots = (count: number, text = "ok\n") =>
  Object.fromEntries(
    Array.from({ length: count }, (_, i) => [
      [`r${i}/root`, ""],
      [`r${i}/b.x`, text],
    ]).flat(),
  )

it("never runs more than eight servers, and answers every parallel call", async () => {
  const s = await start([], roots(20, "BAD\n"))
  let most = 0
  const timer = setInterval(() => {
    most = Math.max(most, s.alive().length)
  }, 5)
  onTestFinished(() => clearInterval(timer))
  const paths = Array.from({ length: 30 }, (_, i) => `r${i % 20}/b.x`)
  const answers = await Promise.all(paths.map((file_path) => s.ok("lsp_diagnostics", { file_path })))
  for (const answer of answers) expect(answer).toContain("1:1 error")
  expect(most).toBe(8)
  expect(s.pids()).toHaveLength(20)
})

it("starts no server for a call that gave up while every process was taken", async () => {
  const s = await start([], roots(10, "SLOW\n"), { lspTimeout: 4 })
  const ask = (i: number) => s.fails("lsp_diagnostics", { file_path: `r${i}/b.x` })
  for (const answer of await Promise.all([0, 1, 2, 3, 4, 5, 6, 7, 8, 9].map(ask))) {
    expect(answer).toContain("no answer within 4 s")
  }
  expect(await s.ok("lsp_diagnostics", { file_path: "a.x" })).toContain("No problems")
  expect(s.alive().length).toBeLessThanOrEqual(8)
})

it("goes on from where the last call stopped, until it has checked every root", async () => {
  const s = await start([], { ...roots(24), "r0/b.x": "BAD\n" }, { lspTimeout: 1 })
  const finish = async () => {
    for (let calls = 0; calls < 50; calls++) {
      const { text } = await s.call("lsp_diagnostics")
      if (!/Call again/.test(text)) return text
      // A file that no root depends on does not undo the progress.
      s.write({ "r23/notes.txt": `${calls}` })
    }
    throw new Error("the check never ended")
  }
  expect(await finish()).toMatch(/^r0\/b\.x\n.*\n\[1 diagnostic\(s\) across 1 file\(s\); 25 file\(s\) checked\]$/)
  const started = s.pids().length
  // A server that was still starting when a call ended may have had to make room.
  expect(started).toBeLessThan(2 * 25)
  expect(await finish()).toContain("25 file(s) checked")
  expect(s.pids()).toHaveLength(started)

  s.write({ "r0/b.x": "ok\n", "r1/b.x": "BAD\n" })
  expect(await finish()).toMatch(/^r1\/b\.x\n.*\n\[1 diagnostic/)
})
