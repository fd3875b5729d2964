import { readFileSync } from "node:fs"
import { expect, test } from "vitest"
import { origin } from "../support/origin.ts"
import { sharedSidecar } from "../support/sidecar.ts"

const s = await sharedSidecar({ settings: { env: {}, maxOutput: 1000 } })
const sections = Array.from({ length: 40 }, (_, n) => `<h2 id=s${n}>Part ${n}</h2><p>${"Some words. ".repeat(8)}`)
const page = `<nav>${"<a href=/other>Menu</a> ".repeat(60)}</nav><main>${sections.join("")}</main>`
const markdown = (from: number) =>
  sections
    .map((_, n) => `## Part ${n}\n\n${"Some words. ".repeat(8).trim()}`)
    .slice(from)
    .join("\n\n")

const serve = () =>
  origin(({ url }, response) => {
    const location = { "/moved": "/", "/moved-to-part": "/#s39" }[url]
    response.writeHead(location ? 302 : 200, location ? { location } : { "content-type": "text/html" }).end(page)
  })

const readAll = async (args) => {
  let whole = ""
  for (let offset: string | undefined = "0"; offset; ) {
    const text = await s.ok("fetch", { ...args, offset })
    whole += text.replace(/(?:\n\n?\[(?:Starts|Main|Content) .*\])+$/, "")
    offset = /offset=(\d+)\]$/.exec(text)?.[1]
  }
  return whole
}

test("the main content comes by default, with a note on how to get the rest", async () => {
  const url = await serve()
  expect(await s.ok("fetch", { url })).toMatch(/^## Part 0\n[\s\S]*left out.*whole_page=true/)
  expect(await readAll({ url })).toBe(markdown(0))
  expect(await readAll({ url, whole_page: true })).toBe(
    `${`[Menu](${url}/other) `.repeat(60).trim()}\n\n${markdown(0)}`,
  )
  expect(await s.ok("fetch", { url, offset: 1 })).toMatch(/^# Part 0/)
})

test("reading starts at the fragment, and offsets count from the top", async () => {
  const url = await serve()
  const offset = markdown(0).indexOf("## Part 20")
  expect(await s.ok("fetch", { url: `${url}#s20` })).toContain(
    `[Starts at #s20, offset ${offset}. To read from the top`,
  )
  expect(await readAll({ url: `${url}#s20` })).toBe(markdown(20))
  expect(await s.ok("fetch", { url, offset })).toMatch(/^## Part 20/)
  expect(await s.ok("fetch", { url: `${url}#s20`, offset: 1 })).toMatch(/^# Part 0/)
  const [, path] = /Saved to (\S+)$/.exec(await s.ok("web_fetch", { url: `${url}#s20` }))!
  expect(readFileSync(path!, "utf8")).toBe(markdown(20))
})

test("a fragment that is not found is said to be, and the source has none", async () => {
  const url = `${await serve()}#nowhere`
  expect(await s.ok("fetch", { url })).toMatch(/^## Part 0[\s\S]*#nowhere was not found/)
  expect(await s.ok("fetch", { url, format: "html" })).toMatch(/^<nav>[^[]*\[Content truncated/)
})

test("a fragment lasts through a redirect, unless that gives another", async () => {
  const url = await serve()
  expect(await s.ok("fetch", { url: `${url}/moved#s20` })).toMatch(/^## Part 20/)
  expect(await s.ok("fetch", { url: `${url}/moved-to-part#s20` })).toMatch(/^## Part 39/)
})
