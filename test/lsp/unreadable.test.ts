import { symlinkSync } from "node:fs"
import { expect, it } from "vitest"
import { sidecar } from "../support/sidecar.ts"

it("says in plain words why a source cannot be read", async () => {
  const s = await sidecar({ settings: { lsp: [{ name: "any", command: "cat", extensions: [".x"] }] } })
  symlinkSync("loop.x", s.at("loop.x"))
  expect(await s.fails("lsp_diagnostics", { file_path: "loop.x" })).toMatch(
    /loop\.x: too many symbolic links encountered\.$/,
  )
  expect(await s.fails("lsp_diagnostics", { file_path: "gone.x" })).toMatch(
    /gone\.x: file not found\. Find source files/,
  )
})
