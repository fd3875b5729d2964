import * as FastCheck from "effect/FastCheck"
import { describe, expect, it } from "vitest"
import { parseFacts, sectionPath } from "../../src/memory/domain/facts.ts"
import { referencesOf } from "../../src/memory/domain/links.ts"
import { termsOf } from "../../src/memory/domain/tokens.ts"

const NOTE = `# Service

It runs in
two regions.

## Ports

- HTTP is 80
  - TLS is 443

| Name | Port |
|---|---|
| db | 5432 |

\`\`\`sh
# not a heading
\`\`\`

> Quoted.

owner:: Ann
status:: live
`

const summary = (content: string) => {
  const { facts, sections } = parseFacts(content)
  return facts.map(({ text, line, section }) => [
    line,
    text,
    ...sectionPath(sections, section).map(({ title }) => title),
  ])
}

describe("facts", () => {
  it("are paragraphs, items, rows, code and properties, with their lines and headings", () => {
    expect(summary(NOTE)).toEqual([
      [3, "It runs in\ntwo regions.", "Service"],
      [8, "HTTP is 80", "Service", "Ports"],
      [9, "TLS is 443", "Service", "Ports"],
      [13, "db | 5432", "Service", "Ports", "Name | Port"],
      [16, "# not a heading", "Service", "Ports"],
      [19, "Quoted.", "Service", "Ports"],
      [21, "owner:: Ann", "Service", "Ports"],
      [22, "status:: live", "Service", "Ports"],
    ])
  })

  it.each([
    ["CRLF", NOTE.replaceAll("\n", "\r\n"), 0],
    ["trailing spaces", NOTE.replaceAll("\n", " \n"), 0],
    ["a BOM", `\uFEFF${NOTE}`, 0],
    ["front matter", `\uFEFF---\r\ntitle: x\r\ntags:\r\n  - a\r\n---\r\n${NOTE}`, 5],
    ["empty front matter", `---\n---\n${NOTE}`, 2],
    ["TOML front matter", `+++\ntitle = "x"\n+++\n${NOTE}`, 3],
  ])("are the same with %s", (_, content, shift) => {
    expect(summary(content)).toEqual(summary(NOTE).map(([line, ...rest]) => [Number(line) + shift, ...rest]))
  })

  it("keeps prose between two rules", () => {
    expect(summary("---\n\nKept.\n\n---\n")).toEqual([[3, "Kept."]])
  })

  it("splits a long paragraph by sentence", () => {
    const sentences = Array.from({ length: 80 }, (_, index) => `This is sentence number ${index} of many.`)
    expect(summary(sentences.join("\n"))).toEqual(sentences.map((text, index) => [index + 1, text]))
  })

  it("loses no word of a long block, and puts each fact on its line", () => {
    const word = FastCheck.constantFrom("alpha ", "Beta. ", "gamma\n", "東京。", "x😀".repeat(400))
    const property = FastCheck.property(FastCheck.array(word, { minLength: 100, maxLength: 400 }), (words) => {
      const text = words.join("")
      const { facts } = parseFacts(text)
      expect(facts.map((fact) => fact.text.replace(/\s/g, "")).join("")).toBe(text.replace(/[\s]/g, ""))
      for (const fact of facts) {
        expect(fact.text.length).toBeLessThanOrEqual(1000)
        expect(text.split("\n")[fact.line - 1]).toContain(fact.text.split("\n")[0]!.trim())
      }
    })
    FastCheck.assert(property, { seed: 1, numRuns: 5 })
  })

  it("keeps text that is nested very deeply", () => {
    expect(summary(`${"> ".repeat(300)}deep`).join()).toContain("deep")
    expect(summary(`${"- ".repeat(300)}deep\n\nafter`).join()).toMatch(/deep.*after/)
  })
})

describe("terms", () => {
  it.each([
    ["getUserById", "get_user_by_id"],
    ["parseHTTPResponse", "http response"],
    ["src/auth/token.ts", "token.ts"],
    ["Café Zürich Straße", "cafe zurich strasse"],
    ["cafe\u0301", "café"],
    ["東京タワーに行く", "東京"],
    ["데이터베이스를", "데이터베이스"],
    ["2024-03-05", "5th March 2024"],
    ["she bought servers", "buying server"],
    ["PostgreSQL", "postgresql"],
  ])("%s holds every term of %s", (text, query) => {
    expect(termsOf(query)).not.toEqual([])
    expect(termsOf(text)).toEqual(expect.arrayContaining(termsOf(query)))
  })
})

it("finds references outside code", () => {
  expect(referencesOf("The Atlas Team owns [[db|it]] #Infra, not `#this` or a#b\nlead:: Ann", false)).toEqual({
    links: ["db"],
    tags: ["infra"],
    properties: [["lead", "Ann"]],
    names: ["Atlas Team", "Ann"],
  })
})
