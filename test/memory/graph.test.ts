import { expect, it } from "vitest"
import { Budget } from "../../src/memory/index.ts"
import { open } from "./recall-support.ts"

const ROOM = 8000

const pages = async (reader, method) => {
  const all = []
  let cursor: string | undefined
  do {
    const page = await reader.call(method, { cursor, budget: new Budget(ROOM) })
    expect(JSON.stringify(page, null, 2).length).toBeLessThanOrEqual(ROOM)
    all.push(page)
    cursor = page.nextCursor
  } while (cursor)
  return all
}

it("draws links, properties, tags and shared names", async () => {
  const { ann } = await open()
  await ann.write("a.md", "# A\n\nask Maria about [[B]] and [[nowhere]] #infra\n\nowner:: ops")
  await ann.write("notes/b.md", "lunch with Maria in Lisbon")
  const { edges } = await ann.call("factGraph")
  expect(edges.filter(({ type }) => type !== "contains").map(({ to }) => to)).toEqual([
    "document:notes/b.md",
    "link:nowhere",
    "tag:infra",
    "name:Maria",
    "value:ops",
    "name:Maria",
  ])
  await expect(ann.call("fileMap", { cursor: "x" })).rejects.toThrow("cursor is not a nextCursor")
  expect(await ann.call("fileMap", { scope: "a" })).toEqual({
    documents: [{ path: "a.md", version: 1, factCount: 2, headings: ["A"], links: ["B", "nowhere"] }],
  })
})

it("pages without losing or repeating anything", async () => {
  const { ann } = await open()
  const titles = Array.from({ length: 400 }, (_, index) => `Heading number ${index}`)
  await ann.write("big", titles.map((title) => `# ${title}\n\nwith Maria`).join("\n\n"))
  for (let index = 0; index < 70; index++) await ann.write(`small/${index}`, index % 2 ? "with Maria" : "")

  const documents = (await pages(ann, "fileMap")).flatMap((page) => page.documents)
  expect(documents.flatMap(({ headings }) => headings)).toEqual(titles)
  expect(documents.filter(({ path }) => path !== "big")).toHaveLength(70)

  const graph = await pages(ann, "factGraph")
  expect(graph.flatMap(({ edges }) => edges)).toHaveLength(2 * 435)
  for (const { nodes, edges } of graph)
    expect(nodes.map(({ id }) => id)).toEqual(expect.arrayContaining(edges.flatMap(({ from, to }) => [from, to])))
})
