import { expect, it } from "vitest"
import { Client } from "../../src/layers/lsp/client.ts"

const root = "/w (1)/[id]"
const start = () => new Client({ name: "s", command: "s", extensions: [".x"] }, {}, root)

it.each([
  ["**/*.{mod,work}", "a/go.mod", true],
  ["**/*.{mod,work}", "a/go.sum", false],
  [`${root}/**/*.toml`, "a/.b.toml", true],
  ["conf/*.toml", "conf/a.toml", true],
  ["conf/*.toml", "other/a.toml", false],
  [{ baseUri: "file:///", pattern: "**/a.[!0-9]" }, "a.b", true],
  ["**/{unclosed", "any", true],
])("watches %j for %s: %s", (globPattern, name, expected) => {
  const client = start()
  const registerOptions = { watchers: [{ globPattern }] }
  client.receive("client/registerCapability", { registrations: [{ id: "1", method: "watch", registerOptions }] })
  expect(client.watches(`${root}/${name}`)).toBe(expected)
})

it("holds a server's report of bad health until it recovers", () => {
  const client = start()
  client.receive("experimental/serverStatus", { quiescent: true, health: "error", message: "no Cargo.toml" })
  expect(client.complaints).toEqual(["no Cargo.toml"])
  client.receive("experimental/serverStatus", { quiescent: true, health: "ok" })
  expect(client.complaints).toEqual([])
})
