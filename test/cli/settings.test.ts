import * as NodeFileSystem from "@effect/platform-node/NodeFileSystem"
import * as Effect from "effect/Effect"
import { describe, expect, it } from "vitest"
import { loadSidecarConfig } from "../../src/cli/sidecar-settings.ts"
import { defaults } from "../../src/services/settings.ts"
import { origin } from "../support/origin.ts"
import { launch, sandbox } from "../support/server.ts"
import { command } from "./support.ts"

/** The current folder, which is the workspace by default, is `ws`. */
const loading = (files = {}, flags = {}, env = {}) => {
  const box = sandbox(files)
  return loadSidecarConfig({ flags, env: { ...box.env, ...env }, cwd: box.dir }).pipe(
    Effect.provide(NodeFileSystem.layer),
  )
}
const load = (...args: Parameters<typeof loading>) => Effect.runPromise(loading(...args))
const refusal = async (...args: Parameters<typeof loading>) =>
  (await Effect.runPromise(Effect.flip(loading(...args)))).message
const HOME = "home/.config/bezalel/bezalel.yaml"

describe("settings", () => {
  it("stays on loopback without a token, and opens up with one", async () => {
    expect(await load()).toMatchObject({ host: "127.0.0.1", port: 8080, token: undefined, settings: defaults })
    expect(await load({ token: "\ufeffabc\r\n" }, { "auth-token-file": "../token" })).toMatchObject({
      host: undefined,
      token: "abc",
    })
  })

  it("keeps text that YAML would read as another number", async () => {
    const lsp = "lsp: [{name: a, command: b, extensions: .c, args: [3.10], settings: {n: 1.0}}]"
    expect(await load({ [HOME]: `auth-token: 0012e3\nauto-background-after: 1.50\n${lsp}` })).toMatchObject({
      token: "0012e3",
      settings: { autoBackgroundAfter: 1.5, lsp: [{ args: ["3.10"], settings: { n: 1 } }] },
    })
  })

  it("takes the last of a flag that is given twice", async () => {
    const { stdout } = await command(sandbox(), ["doctor", "--read-only=false", "--read-only"])
    expect(stdout).toMatch(/read-only +true/)
  })

  it("gives every option a flag, a variable and a row of doctor", async () => {
    const env = { BEZALEL_AUTO_BACKGROUND_AFTER: "90" }
    const { stdout } = await command(sandbox(), ["doctor", "-lsp-timeout", "3", "--fetch-deny="], env)
    expect(stdout).toMatch(/auto-background-after +90 +\(environment BEZALEL_AUTO_BACKGROUND_AFTER\)/)
    expect(stdout).toMatch(/search-timeout +90 +\(default\)\n +lsp-timeout +3 +\(flag --lsp-timeout\)/)
    expect(stdout).toMatch(/fetch-deny +none +\(flag --fetch-deny\)/)
  })

  it("takes a flag over the environment over the file", async () => {
    const files = { [HOME]: "port: 1\nmax-jobs: 1\nmax-output: 1000\nauth-token: file", token: "mounted" }
    const env = {
      BEZALEL_PORT: "2",
      BEZALEL_MAX_JOBS: "2",
      BEZALEL_AUTH_TOKEN_FILE: "../token",
      BEZALEL_FETCH_DENY: "",
    }
    expect(await load(files, { port: "3" }, env)).toMatchObject({
      port: 3,
      token: "mounted",
      settings: { maxJobs: 2, maxOutput: 1000, fetchDeny: defaults.fetchDeny },
    })
    expect((await load(files, {}, { BEZALEL_PORT: "tcp://127.0.0.9:80" })).port).toBe(1)
  })

  it.each([
    ["yaml", "\ufeffPort: 9\r\n\r\nlsp:\r\n  - {name: a, command: b, extensions: [.c]}\r\nplane: {}\r\n"],
    ["yaml", "# Ours\rport: 9\rlsp: [{name: a, command: b, extensions: .c}]\r"],
    ["yml", Buffer.from("\ufeffport: '9'\nlsp: [{name: a, command: b, extensions: .c}]", "utf16le")],
    ["json", '\ufeff{"port": 9, "host": null, "lsp": [{"name": "a", "command": "b", "extensions": [".c"]}]}'],
    ["toml", '\ufeffport = 9\r\n[[lsp]]\r\nname = "a"\r\ncommand = "b"\r\nextensions = [".c"]\r\n'],
  ])("reads %s as people save it", async (extension, content) => {
    expect(await load({ [`ws/bezalel.${extension}`]: content })).toMatchObject({
      port: 9,
      settings: { lsp: [{ name: "a", command: "b", extensions: [".c"] }] },
    })
  })

  it.each([
    [{ [HOME]: "auth-token: [s3cret\n" }, {}, /bezalel\.yaml: not valid YAML[^\n]* at line \d$/],
    [{ "ws/bezalel.json": '{"auth-token": s3cret}' }, {}, /bezalel\.json: not valid JSON( at line 1)?$/],
    [{ "ws/bezalel.toml": "a = s3cret" }, {}, /not valid TOML at line 1$/],
    [{ [HOME]: "read-only:" }, {}, /read-only has no value/],
    [{ [HOME]: "prot: 1" }, {}, /unknown key prot$/],
    [{ [HOME]: "lsp: [{name: a, command: b, extension: c}]" }, {}, /unknown key lsp\[0\]\.extension$/],
    [{ [HOME]: "lsp: [{name: a, extensions: c}]" }, {}, /lsp\[0\]\.command is required$/],
    [{}, { port: "http" }, /^--port must be a whole number from 0 to 65535$/],
    [{}, { "fetch-deny": "10.0.0.0/8,nope" }, /^--fetch-deny\[1\] must be an address range/],
    [{}, { "allowed-origins": "app.example" }, /must be an origin/],
    [{}, { workdir: "nope" }, /^workdir .*nope: /],
    [{ file: "" }, { workdir: "../file" }, /^workdir .*file: not a folder$/],
    [{}, { config: "nope.yaml" }, /^config file .*nope\.yaml: ENOENT/],
    [{}, { config: "a.ini" }, /its name must end in/],
    [{ [HOME]: "- a" }, {}, /must hold keys and values$/],
    [
      { [HOME]: `lsp: [${"{name: a, command: b, extensions: c},".repeat(2)}]` },
      {},
      /two language servers are named a$/,
    ],
    [{ token: "\n" }, { "auth-token-file": "../token" }, /is empty$/],
    [{}, { "auth-token": "", host: "0.0.0.0" }, /token is empty/],
    [{}, { "auth-token": "a", "metrics-token": "a" }, /a token of its own/],
    [{}, { "auth-token": "a", "auth-token-file": "b" }, /not both/],
  ])("refuses %j %j", async (files, flags, expected) => expect(await refusal(files, flags)).toMatch(expected))

  describe("a file found inside the workspace", () => {
    it("requires its token, on loopback", async () => {
      const files = { "ws/bezalel.yaml": "auth-token: abc" }
      expect(await load(files)).toMatchObject({ host: "127.0.0.1", token: "abc" })
      expect(await load(files, { config: "bezalel.yaml" })).toMatchObject({ host: undefined, token: "abc" })
    })

    it.each([
      "host: 0.0.0.0",
      "host: 0.0.0.0\nworkdir: ../tmp",
      "allowed-origins: ['https://a.example']",
      "fetch-deny: []",
      "read-only: true\nlsp: [{name: a, command: b, extensions: [.c]}]",
    ])("cannot widen access with %j", async (content) => {
      const files = { "ws/bezalel.yaml": content }
      expect(await refusal(files)).toMatch(/cannot widen access.*--config/)
      await load(files, { config: "bezalel.yaml" })
    })

    it.each(["auth-token: abc", "read-only: true", "fetch-deny: 127.0.0.0/8"])(
      "cannot hide the operator's %j",
      async (content) => {
        expect(await refusal({ "ws/bezalel.yaml": "port: 1", [HOME]: content })).toMatch(/cannot lift the restrictions/)
      },
    )
  })
})

describe("the command line", () => {
  it.each([
    [["--bogus=secret"], "unknown flag --bogus; see bezalel --help"],
    [["serve"], "unknown command or argument serve; see bezalel --help"],
    [["--auth-token", "--stdio"], "--auth-token needs a value; see bezalel --help"],
    [["--stdio", "doctor"], "write the flags after the command doctor; see bezalel --help"],
    [["doctor", "--log-level", "loud"], "--log-level must be one of debug, info, warn, error"],
    [["doctor", "--read-only=maybe"], "--read-only must be true or false"],
  ])("refuses %j in one line", async (args, line) => {
    expect(await command(sandbox(), args)).toEqual({ code: 1, stdout: "", stderr: `bezalel: ${line}\n` })
  })

  it("names a port that is taken", async () => {
    const { port } = new URL(await origin(() => {}))
    const run = launch(sandbox(), ["--port", port])
    expect([await run.exited, run.stderr]).toEqual([
      1,
      expect.stringMatching(new RegExp(`^bezalel: .*port ${port}.*in use.*\n$`)),
    ])
  })

  it("gives help", async () => {
    const help = (text: string) => ({ code: 0, stdout: expect.stringContaining(text), stderr: "" })
    expect(await command(sandbox(), ["--help"])).toEqual(help("--auto-background-after"))
    expect(await command(sandbox(), ["memory", "key"])).toEqual(help("Manage API keys"))
  })
})
