/** `since` shows only the problems that a step, or a later one, brought. */
import { describe, expect, it } from "vitest"
import { start } from "../lsp/scripted.ts"
import { env, has } from "../support/programs.ts"
import { sidecar } from "../support/sidecar.ts"

const projects = [
  {
    program: "tsc",
    library: "lib/size.ts",
    user: "a.ts",
    seesRemoved: true,
    files: {
      "tsconfig.json": "{}",
      "lib/size.ts": "export const size = 1\n",
      "a.ts": 'import { size } from "./lib/size"\nexport const n = size\nexport const m = oldMistake\n',
    },
  },
  {
    program: "pyright-langserver",
    library: "lib/size.py",
    user: "a.py",
    seesRemoved: false,
    files: { "lib/size.py": "size = 1\n", "a.py": "from lib.size import size\n\nprint(size)\nprint(oldMistake)\n" },
  },
  {
    program: "gopls",
    library: "lib/size.go",
    user: "a.go",
    seesRemoved: true,
    files: {
      "go.mod": "module m\ngo 1.21\n",
      "lib/size.go": "package lib\nconst Xsize = 1\n",
      "a.go": 'package m\nimport "m/lib"\nvar _ = lib.Xsize\nvar _ = oldMistake\n',
    },
  },
]

describe.each(projects)("$program", ({ program, library, user, seesRemoved, files }) => {
  it.skipIf(!has(program))("tells new from old with no earlier check", async () => {
    const s = await sidecar({ files, settings: { env } })
    await s.ok("bash", { command: `sed -i s/size/area/ ${library}; sed -i '1{x;p;x}' ${user}` })
    const broken = await s.ok("lsp_diagnostics", { since: 1 })
    expect(broken).toMatch(/error: .*size.*\[1 diagnostic\(s\) from before step 1 not shown\]/s)
    expect(broken).not.toContain("oldMistake")

    await s.ok("undo", { step: 1 })
    await s.ok("bash", { command: "rm -r lib" })
    const removed = await s.ok("lsp_diagnostics", { since: 3 })
    expect(removed).toMatch(/error: .*lib/)
    expect(removed.includes("oldMistake")).toBe(!seesRemoved)
    expect(removed.includes("not told apart")).toBe(!seesRemoved)
  })
})

describe("a server that cannot be shown the past", () => {
  it("is compared with a check from before the step", async () => {
    const s = await start([], { "a.x": "BAD\n", "b.x": "ok\n" })
    await s.ok("lsp_diagnostics")
    await s.ok("write", { file_path: "notes.txt", content: "" })
    expect(await s.ok("lsp_diagnostics", { since: 1 })).toMatch(/^Nothing new.*1 diagnostic\(s\) from before step 1/s)
    await s.ok("write", { file_path: "b.x", content: "BAD\n" })
    expect(await s.ok("lsp_diagnostics", { since: 1 })).toMatch(/^b\.x\n[^\n]*\n\[1 diagnostic\(s\) from before/)
  })

  it("hides nothing without one, and says so", async () => {
    const s = await start([], { "a.x": "BAD\n" })
    await s.ok("write", { file_path: "b.x", content: "BAD\n" })
    expect(await s.ok("lsp_diagnostics", { since: 1 })).toMatch(/^a\.x\n.*b\.x\n.*not told apart in 1 file \(a\.x\)/s)
    expect(await s.fails("lsp_diagnostics", { since: 7 })).toContain("there is no step 7")
  })
})

it("needs undo", async () => {
  const s = await start([], {}, { undo: false })
  expect(await s.fails("lsp_diagnostics", { since: 1 })).toContain("it is off")
})
