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
    ["multiedit", { file_path, edits: '[{"old_str":"2","new_str":"3"}]' }, /\+ {2}return w \* 3\n/],
    ["write", { path: "c", contents: "x" }, /^Created c/],
  ])("%s takes %j", async (tool, args, result) => expect(await (await start()).ok(tool, args)).toMatch(result))

  it.each([
    ["delete", { file_path, path: "app/b.md" }, "path and file_path disagree"],
    ["edit", { file_path, old_string: "2", new_string: "3", replaceAll: true }, "it is spelled replace_all"],
    ["multiedit", { file_path, edits: [{ old_str: "w", old_string: "2", new_string: "3" }] }, "disagree"],
    ["job_kill", { job_id: "a", shell_id: "b" }, "shell_id and job_id disagree"],
    ["edit", { file_path, old_string: "2", new_string: 1.0 }, "new_string must be a string"],
    ["write", { file_path: 1.1, content: "" }, "file_path must be a path"],
    ["view", { file_path, start_line: 3, end_line: 2 }, "start_line is not supported with this value"],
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

it("refuses a wait of over an hour before it does anything, and names the unit", async () => {
  const s = await start()
  const refusal = "must be a number from 0 to 3600, in seconds, not milliseconds"
  expect(await s.fails("bash", { command: "touch ran", auto_background_after: 3601 })).toContain(refusal)
  const job_id = idOf(await s.ok("bash", { command: "echo ready; cat", tty: true, wait_for: "ready" }))
  expect(await s.fails("job_output", { id: job_id, wait: true, timeout: "30000" })).toContain(refusal)
  expect(await s.fails("job_input", { job_id, input: "typed\n", timeout: 5000 })).toContain(refusal)
  expect(await s.ok("job_input", { job_id, input: "next\n", wait_for: "next", timeout: 3600 })).toContain("next")
  expect(await s.ok("job_output", { job_id })).not.toContain("typed")
  expect(await s.ok("ls", {})).not.toContain("ran")
})

it("takes a long time to kill as seconds, and says so", async () => {
  const s = await start()
  const started = await s.ok("bash", { command: "sleep 600", timeout: 120_000, run_in_background: true })
  expect(started).toContain("killed after 2000 minutes")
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
