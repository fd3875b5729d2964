import { truncateSync } from "node:fs"
import { expect, it } from "vitest"
import { sidecar } from "../support/sidecar.ts"

/** Text at its start, and then one line of a gigabyte that takes no disk. */
const withHugeLine = async () => {
  const files = { "a.txt": "hit a\n", "huge[1].txt": `hit early\n${"x".repeat(9000)}`, "z.txt": "hit z\n" }
  const s = await sidecar({ files })
  truncateSync(s.at("huge[1].txt"), 2 ** 30)
  return s
}

it.runIf(process.platform === "linux").each([
  [{}, "a.txt:1:hit a\nhuge[1].txt:1:hit early\nz.txt:1:hit z\n", "one of its lines"],
  [{ path: "huge[1].txt" }, "huge[1].txt:1:hit early\n", "one of its lines"],
  [{ multiline: true, pattern: "hit.*?\\n" }, "a.txt:1:hit a\nz.txt:1:hit z\n", "multiline on it"],
])("grep %j names a file that needs too much memory, and searches the rest", async (args, hits, needs) => {
  expect(await (await withHugeLine()).ok("grep", { pattern: "hit", ...args })).toBe(
    `${hits}[Skipped 1 file (huge[1].txt): ${needs} needs over 256 MiB of memory]`,
  )
})
