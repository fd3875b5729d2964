import * as Effect from "effect/Effect"
import * as Logger from "effect/Logger"
import * as LogLevel from "effect/LogLevel"
import { describe, expect, it } from "vitest"
import * as Param from "../../src/domain/schema/param.ts"
import { defineTool } from "../../src/mcp/tool.ts"
import { makeToolbox } from "../../src/mcp/toolbox.ts"
import { sidecarTools } from "../../src/tools/index.ts"

const call = async (
  args: Record<string, unknown>,
  handler = (given) => Effect.succeed(JSON.stringify(given)),
  name = "probe",
) => {
  const parameters = {
    file_path: Param.path(""),
    text: Param.optional(Param.text("")),
    limit: Param.optional(Param.integer("")),
    all: Param.optional(Param.boolean("")),
    edits: Param.optional(Param.list(Param.object({ old: Param.text("") }), "")),
  }
  const tool = defineTool({ name: "probe", description: "", access: "read", parameters, handler })
  const result = await Effect.runPromise(
    makeToolbox([tool], { maxOutput: 500 }).pipe(
      Effect.flatMap((toolbox) => toolbox.call({ name, args })),
      Logger.withMinimumLogLevel(LogLevel.None),
      Effect.scoped,
    ),
  )
  expect(result.isError ?? false).toBe(result.content[0].text.startsWith("Error: "))
  return result.content[0].text
}

describe("the call path", () => {
  it("decodes loosely typed arguments", async () => {
    const text = await call({ file_path: 7, text: "", limit: "20", all: "False", edits: '[{"old":""}]' })
    expect(JSON.parse(text)).toEqual({ file_path: "7", text: "", limit: 20, all: false, edits: [{ old: "" }] })
    expect(await call({ file_path: "a", text: null, limit: "", other: null })).toBe('{"file_path":"a"}')
  })

  it.each([
    [{}, "file_path is required"],
    [{ file_path: "" }, "file_path is required"],
    [{ file_path: "a\0" }, "file_path must be a path of at most 4096 characters, with no NUL"],
    [{ file_path: "a", limit: -1 }, "limit must be a whole number of at least 0"],
    [{ file_path: "a", limit: "1.5" }, "limit must be a whole number of at least 0"],
    [{ file_path: "a", all: "no" }, "all must be true or false"],
    [{ file_path: "a", text: {} }, "text must be a string"],
    [{ file_path: "a", edits: [{ old: "" }, {}] }, "edits[1].old is required"],
    [{ file_path: "a", edits: "[{" }, "edits[0] must be an object"],
    [{ filePath: "a" }, "unknown argument filePath: it is spelled file_path"],
    [{ file_path: "a", edits: [{ old: "", Old: "x" }] }, "edits[0] has an unknown argument Old: it is spelled old"],
  ])("refuses %j", async (args, problem) => expect(await call(args)).toBe(`Error: ${problem}`))

  it("notes an unknown argument, and names the tools for an unknown one", async () => {
    expect(await call({ file_path: "a", colour: 1 })).toBe('{"file_path":"a"}\n[Ignored unknown arguments: colour]')
    expect(await call({}, undefined, "nope")).toBe("Error: Unknown tool: nope. There are: probe")
  })

  it("caps a result, makes it well-formed, and survives a defect", async () => {
    const text = await call({ file_path: "a" }, () => Effect.succeed(`\ud800${"😀".repeat(900)}end`))
    expect([text.length <= 500, text.isWellFormed()]).toEqual([true, true])
    expect(text).toMatch(/characters truncated[\s\S]*end$/)
    const thrower = () => {
      throw new Error("boom")
    }
    expect(await call({ file_path: "a" }, thrower)).toMatch(/^Error: internal error: Error: boom/)
  })
})

it("publishes small listings in the keywords that every provider takes", () => {
  const check = ({ type, properties = {}, items, required: _, enum: __, description: ___, ...rest }) => {
    expect([typeof type, rest]).toEqual(["string", {}])
    for (const inner of [...Object.values(properties), ...(items ? [items] : [])]) check(inner)
  }
  const listings = sidecarTools.map((tool) => tool.listing)
  for (const { inputSchema, annotations, description } of listings) {
    check(inputSchema)
    const hints = ["readOnlyHint", ...(annotations.readOnlyHint ? [] : ["destructiveHint"]), "openWorldHint"]
    expect([Object.keys(annotations), description.length > 20]).toEqual([hints, true])
  }
  expect(Buffer.byteLength(JSON.stringify({ jsonrpc: "2.0", id: 1, result: { tools: listings } }))).toBeLessThanOrEqual(
    18_000,
  )
})
