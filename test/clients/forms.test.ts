import { readFileSync } from "node:fs"
import { parse } from "smol-toml"
import { expect, it } from "vitest"
import { clients, LOCAL_SIDECAR } from "../../src/domain/clients/clients.ts"
import { renderForms } from "../../src/domain/clients/form.ts"
import { command } from "../cli/support.ts"
import { sandbox } from "../support/server.ts"

const MARKER = "<!-- The rest is generated from src/domain/clients: npx vitest run test/clients/forms --update -->"
const page = readFileSync("docs/clients.md", "utf8")
const forms = renderForms(clients, { http: LOCAL_SIDECAR, stdio: true })

const setup = (...words: string[]) => command(sandbox(), ["setup", ...words])
const firstBlock = (text: string) => text.match(/^```\w+\n(.*?)\n```$/ms)![1]!

it("the docs have the forms", async () => {
  await expect(`${page.split(MARKER)[0]}${MARKER}\n\n${forms}\n`).toMatchFileSnapshot("../../docs/clients.md")
})

it("the docs name the versions that CI runs", () => {
  const [, stage] = readFileSync(".ci/run", "utf8").match(/^stage_clients\(\) \{(.*?)^\}/ms)!
  const versions = stage!.match(/(?<=@)\d[\d.]+/g)!
  expect(versions).toHaveLength(4)
  for (const version of versions) expect(page).toContain(` ${version} `)
})

it("setup lists the clients, and prints for each what the docs say", async () => {
  const names = (await setup()).stdout.trim().split("\n")
  expect(names).toEqual(expect.arrayContaining(["claude-code", "codex", "opencode", "gemini", "crush"]))
  for (const name of names) {
    const { code, stdout } = await setup(name)
    expect([code, firstBlock(stdout)]).toEqual([0, expect.stringContaining("http://127.0.0.1:8080/mcp")])
    expect(stdout).toContain("BEZALEL_AUTH_TOKEN")
    for (const paragraph of stdout.trim().split("\n\n")) expect(forms).toContain(paragraph)
    expect((await setup(name, "--token-variable=")).stdout).not.toMatch(/bearer|undefined|process\.env/i)
  }
})

it("setup takes a URL, a token's variable or stdio", async () => {
  const { stdout } = await setup("codex", "--url", "https://plane.example", "--token-variable", "PLANE_TOKEN")
  expect(parse(firstBlock(stdout)).mcp_servers).toMatchObject({
    bezalel: { url: "https://plane.example/mcp", bearer_token_env_var: "PLANE_TOKEN" },
  })
  expect(JSON.parse(firstBlock((await setup("opencode", "--stdio")).stdout))).toEqual({
    mcp: { bezalel: { type: "local", command: ["bezalel", "--stdio"] } },
  })
  expect((await setup("crush", "--url", "http://plane.example/a?b=$(c)&d")).stdout).toContain(
    "--url 'http://plane.example/a?b=$(c)&d' ",
  )
})

it.each([
  [["claude"], "unknown client claude; there are: claude-code, codex"],
  [["codex", "--url", "plane.example"], "--url must be an http or https URL"],
  [["codex", "--token-variable", "a b"], "the name of a variable"],
  [["codex", "--stdio", "--url", "http://plane.example"], "--stdio takes no --url"],
  [["eve", "--stdio"], "HTTP only"],
])("setup refuses %j", async (words, problem) =>
  expect(await setup(...words)).toEqual({ code: 1, stdout: "", stderr: expect.stringContaining(problem) }),
)
