// The mistakes that models make: each is either understood, or answered with its cause and nothing done.
import { describe, expect, it } from "vitest"
import { origin } from "../support/origin.ts"
import { sidecar } from "../support/sidecar.ts"

const code = "function area(w) {\n  return w * 2\n}\n"
const start = () => sidecar({ files: { "app/src/a.ts": code, "app/b.md": "Area\n" } })
const file_path = "app/src/a.ts"
const idOf = (text: string) => /ID: (\S+)/.exec(text)![1]

describe("the arguments of other agents' tools", () => {
  it.each([
    ["view", { path: file_path, start_line: 2, end_line: 2 }, /^2\| {2}return w \* 2\n\[Total[^\n]*$/],
    ["view", { file_path, view_range: [3, -1] }, /^3\|}\n\[Total/],
    ["view", { file_path, path: "", end_line: "1" }, /^1\|[^\n]*\n\[Total/],
    ["bash", { cmd: "ls", cwd: "app/src" }, /^a\.ts\n$/],
    ["grep", { query: "AREA", "-i": true, "-n": true, glob: "*.md" }, /^app\/b\.md:1:Area$/],
    ["grep", { pattern: "area", output_mode: "files_with_matches" }, /^app\/src\/a\.ts$/],
    ["edit", { path: file_path, old_str: " * 2", new_str: "" }, /\+ {2}return w\n/],
    ["multiedit", { file_path, edits: [{ oldText: "2", newText: "3" }] }, /\+ {2}return w \* 3\n/],
    ["write", { path: "c", contents: "x", explanation: "why", sessionId: "1" }, /^Created c/],
  ])("%s takes %j", async (tool, args, result) => expect(await (await start()).ok(tool, args)).toMatch(result))

  it.each([
    ["write", { file_path, content: "x", append: true }, "append is not supported, so nothing was done. write takes"],
    ["write", { file_path, content: "x", overwrite: false }, "overwrite is not supported"],
    ["write", { file_path, content: "eA==", encoding: "base64" }, "encoding is not supported"],
    ["delete", { file_path, dryRun: true }, "dryRun is not supported"],
    ["delete", { file_path, path: "app/b.md" }, "path and file_path disagree"],
    ["edit", { file_path, old_string: "2", new_string: "3", replaceAll: true }, "it is spelled replace_all"],
    ["bash", { command: `rm ${file_path}`, working_directory: "app" }, "working_directory is not supported"],
    ["view", { file_path, start_line: 3, end_line: 2 }, "start_line is not supported with this value"],
    ["fetch", { url: "http://127.0.0.1:1/", method: "POST" }, "use curl"],
    ["fetch", { url: "http://127.0.0.1:1/", headers: { a: "b" } }, "use curl"],
  ])("%s refuses %j", async (tool, args, problem) => {
    const s = await start()
    expect(await s.fails(tool, args)).toContain(problem)
    expect(s.read(file_path)).toBe(code)
  })
})

it.each([
  ["2|  return w * 2\n3|}", "x", "start with line numbers"],
  ["  return w * 2\n     3\t}", "x", "start with line numbers"],
  ["  return w * 2\\n}", "x", "escaped twice"],
  ["  return w + w", "  return w * 2", "new_string is already at line 2"],
  ["function area(w) {\n  gone()", "function area(w) {", "a.ts. The nearest"],
])("says why %j is not in the file", async (old_string, new_string, cause) => {
  const s = await start()
  expect(await s.fails("edit", { file_path, old_string, new_string })).toContain(cause)
  expect(s.read(file_path)).toBe(code)
})

it.each([
  ["grep", { pattern: "area", include: "src/*.ts" }, '\n[include selects no file, but "**/src/*.ts" does]'],
  ["grep", { pattern: "area", include: "*.ts,*.js" }, '\n[include selects no file, but "{*.ts,*.js}" does]'],
  ["grep", { pattern: "area", include: ".ts" }, '\n[include selects no file, but "*.ts" does]'],
  ["grep", { pattern: "absent", include: "app/src/*.ts" }, ""],
  ["grep", { pattern: "area\\|size" }, "\n[\\| matches a bar here: for alternatives, write a|b]"],
  ["glob", { pattern: "app/*.md", path: "app" }, '\n[pattern selects no file, but "*.md" does]'],
  ["glob", { pattern: "src" }, '\n[pattern selects no file, but "**/src/**" does]'],
  ["glob", { pattern: "lib/*.ts" }, ""],
])("explains an empty %s %j", async (tool, args, note) =>
  expect(await (await start()).ok(tool, args)).toBe(`No matches found.${note}`),
)

it("gives the call to make for a glob as path", async () => {
  const s = await start()
  expect(await s.fails("grep", { pattern: "a", path: "app/**/*.ts" })).toContain('path="app" and include="**/*.ts"')
  expect(await s.fails("ls", { path: "*.md" })).toContain('call glob with path="." and pattern="*.md"')
  expect(await s.fails("grep", { pattern: "a", path: "app lib" })).toContain("one file or folder")
})

it("does not hold a call for a wait in milliseconds, and never kills early for one", async () => {
  const s = await start()
  const started = await s.ok("bash", { command: "sleep 600", timeout: 120_000, auto_background_after: 4000 })
  expect(started).toContain("4000 was taken to mean 4 s")
  expect(started).toContain("killed after 2000 minutes")
  const status = await s.ok("job_output", { id: idOf(started), wait: true, timeout: 4000 })
  expect(status).toMatch(/^Status: running[\s\S]*taken to mean 4 s/)
})

it.each(["\\u0003", "\\x03", "^C"])("types %s as a key, and notes a missing Enter", async (input) => {
  const s = await start()
  const job_id = idOf(await s.ok("bash", { command: "echo ready; cat", tty: true, wait_for: "ready" }))
  expect(await s.ok("job_input", { job_id, input: "a\\u0003" })).toContain("Typed without Enter")
  expect(await s.ok("job_input", { job_id, input })).toContain("was sent as that key")
  expect(await s.ok("job_output", { job_id, wait: true })).toContain("Status: completed")
})

it("fetches a loopback address that has no scheme", async () => {
  const s = await start()
  const url = await origin((request, response) => response.end(`at ${request.url}`))
  expect(await s.ok("fetch", { url: `${url.replace("http://", "")}/a?b`, method: "get" })).toBe("at /a?b")
  expect(await s.fails("fetch", { url: "localhost.test/a" })).toContain("invalid url")
})
