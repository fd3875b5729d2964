import { symlinkSync, truncateSync } from "node:fs"
import { expect, it } from "vitest"
import { start } from "../lsp/scripted.ts"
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

it("names the sources that no server handles, and no other kind of file", async () => {
  const others =
    "README.md a.json a.yaml a.toml a.txt a.svg a.png a.csv a.xml a.html a.lock go.mod go.sum LICENSE Makefile"
  const s = await start(
    [],
    Object.fromEntries(`${others} .gitignore CMakeLists.txt`.split(" ").map((name) => [name, ""])),
  )
  expect(await s.ok("lsp_diagnostics")).toBe("No problems found across 1 file(s).")
  const sources = ["App.kt", "B.JAVA", "c.vue", "d.svelte", "e.rs", "f.ts", "g.h", "h.cs", "i.php", "lib/j.kt"]
  s.write(Object.fromEntries(sources.map((name) => [name, ""])))
  const text = await s.ok("lsp_diagnostics")
  expect(text).toMatch(/^Incomplete: .*\n\[Partial: 10 file\(s\) not checked .*: no language server handles \.kt /)
  for (const name of sources) expect(text).toContain(name)
  expect(await s.ok("lsp_diagnostics", { file_path: "lib" })).toMatch(/^Nothing was checked.*\n.*lib\/j\.kt/)
})

it("names the sources that it could not read", async () => {
  const s = await start([], { "b.x": "", "c.x": "" })
  for (const name of ["b.x", "c.x"]) truncateSync(s.at(name), 9 * 2 ** 20)
  expect(await s.ok("lsp_diagnostics")).toMatch(
    /^Incomplete.*\n.*2 file\(s\) not checked \(b\.x, c\.x\): cannot be read/,
  )
})
