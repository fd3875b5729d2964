/** Under the default settings, every tool's result fits what clients keep, and paging loses nothing. */
import { expect, test } from "vitest"
import { mockHttp } from "../../src/testing/web.ts"
import { sidecar } from "../support/sidecar.ts"

const count = (length: number, line: (i: number) => string) => Array.from({ length }, (_, i) => line(i))

const TEXTS = {
  "short lines": count(9000, (i) => `${i}`),
  Japanese: count(900, (i) => `${i} ${"吾輩は猫である。".repeat(8)}`),
}

const expectToFit = (text: string) => {
  expect(text.split("\n").length).toBeLessThan(2000)
  expect(Buffer.byteLength(text)).toBeLessThanOrEqual(40_000)
  expect(text).not.toContain("ask for less at a time")
}

test.each(Object.entries(TEXTS))("pages of %s fit, and join to the whole", async (_, lines) => {
  const content = lines.join("\n")
  const http = mockHttp({ "http://site.test/": { contentType: "text/plain", body: content } })
  const s = await sidecar({ files: { a: content }, layers: { http } })
  const pages = async (name: string, args: object) => {
    const all: string[] = []
    for (let offset: string | undefined = "0"; offset; ) {
      const text = await s.ok(name, { ...args, offset })
      expectToFit(text)
      all.push(text)
      offset = text.match(/offset[:=] ?(\d+)/)?.[1]
    }
    return all
  }
  const rows = (texts: string[], row: RegExp) => [...texts.join("\n").matchAll(row)].map((match) => match[1])
  expect(rows(await pages("view", { file_path: "a" }), /^\d+\|(.*)$/gm)).toEqual(lines)
  expect(rows(await pages("grep", { pattern: ".", limit: 9000 }), /^a:\d+:(.*)$/gm)).toEqual(lines)
  const parts = await pages("fetch", { url: "http://site.test/" })
  expect(parts.map((part) => part.replace(/\n\n\[.*\]$/, "")).join("")).toBe(content)

  const output = await s.ok("bash", { command: "cat a; exit 1" })
  expectToFit(output)
  expect(output).toMatch(/^0\b.*Full output.*Exit code 1$/s)
  const diff = await s.ok("edit", { file_path: "a", old_string: "1", new_string: "x", replace_all: true })
  expectToFit(diff)
  expect(diff).toContain("Version: ")
})

test("a larger --max-output lifts the limits on lines and bytes", async () => {
  const s = await sidecar({ settings: { maxOutput: 100_000 } })
  expect((await s.ok("bash", { command: "seq 10000" })).trim().split("\n")).toHaveLength(10_000)
})
