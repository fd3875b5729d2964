import { execFileSync } from "node:child_process"
import { existsSync, readdirSync, readFileSync } from "node:fs"
import { dirname, join } from "node:path"
import { expect, it } from "vitest"

const pages = readdirSync("docs", { recursive: true, encoding: "utf8" })
  .filter((name) => name.endsWith(".md"))
  .map((name) => join("docs", name))

const prose = (page: string) => readFileSync(page, "utf8").replace(/^ *```[\s\S]*?^ *```/gm, "")

const anchors = (page: string) =>
  [...prose(page).matchAll(/^#+ (.+)/gm)].map(([, title = ""]) =>
    title
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  )

const relativeLinks = (page: string) =>
  [
    ...prose(page)
      .replace(/`[^`\n]*`/g, "")
      .matchAll(/\]\((?![a-z]+:)([^)#\s]*)(?:#([^)\s]+))?\)/g),
  ].map(([, path, anchor]) => ({ file: path ? join(dirname(page), path) : page, anchor }))

it("the tool reference is up to date", () => {
  const generated = execFileSync(process.execPath, ["scripts/reference.mjs", "--print"], { encoding: "utf8" })
  expect(readFileSync("docs/tools.md", "utf8"), "run: npm run build && node scripts/reference.mjs").toBe(generated)
})

it.each(["README.md", ...pages])("the relative links of %s resolve", (page) => {
  const broken = relativeLinks(page).filter(
    ({ file, anchor }) => !existsSync(file) || (anchor && !anchors(file).includes(anchor)),
  )
  expect(broken).toEqual([])
})

it("the README links to the pages", () => {
  expect(relativeLinks("README.md").map(({ file }) => file)).toContain("docs/tools.md")
})
