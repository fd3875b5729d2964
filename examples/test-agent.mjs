// @ts-check
// Tests an agent against the real tools, with no process and no network: node test-agent.mjs
import assert from "node:assert/strict"
import { makeHarness, mockHttp, mockLsp, scriptedShell } from "bezalel/testing"
import { Effect } from "effect"

/**
 * The agent under test: it copies a version from a page into a file, and runs the tests.
 * @param {import("bezalel/testing").Harness} tools
 */
const agent = ({ ok }) =>
  Effect.gen(function* () {
    const page = yield* ok("fetch", { url: "https://docs.example/latest" })
    yield* ok("edit", { file_path: "version.txt", old_string: "1.0", new_string: page.match(/\d+\.\d+/)?.[0] })
    return yield* ok("bash", { command: "npm test" })
  })

const test = Effect.gen(function* () {
  const harness = yield* makeHarness({
    files: { "version.txt": "1.0\n" },
    layers: {
      http: mockHttp({ "https://docs.example/latest": "<h1>Release 2.5</h1>" }),
      shell: scriptedShell(({ command, print }) => Effect.as(print(`${command}: 1 failed\n`), 1)),
      lsp: mockLsp(),
    },
  })
  assert.equal(yield* agent(harness), "npm test: 1 failed\nExit code 1")
  assert.match(yield* harness.ok("view", { file_path: "version.txt" }), /1\|2\.5/)
  console.log("the agent passed")
})

await Effect.runPromise(Effect.scoped(test))
