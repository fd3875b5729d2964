import { expect, it } from "vitest"
import { Adapter } from "../../src/layers/lsp/adapters/default.ts"
import { Client } from "../../src/layers/lsp/client.ts"
import { mergeOptions } from "../../src/layers/lsp/config.ts"

const root = "/w (1)/[id]"
const server = { name: "s", command: "s", extensions: [".x"] }
const start = () => new Client(new Adapter({ key: "", server, folder: root }))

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

it.each(["error", "warning"])("holds a server's report of health %s until it recovers", (health) => {
  const client = start()
  client.receive("experimental/serverStatus", { quiescent: true, health, message: "no Cargo.toml" })
  expect(client.healthWarning).toBe("no Cargo.toml")
  client.receive("experimental/serverStatus", { quiescent: true, health: "ok" })
  expect(client.healthWarning).toBeUndefined()
})

it("passes on a user's null option, unless an adapter needs a value there", () => {
  const merged = mergeOptions({ cargo: { sysrootSrc: "/src" } }, { cargo: { sysroot: null, sysrootSrc: null } })
  expect(merged).toEqual({ cargo: { sysroot: null, sysrootSrc: "/src" } })
})
