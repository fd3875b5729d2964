// The scenarios of @modelcontextprotocol/conformance that need no fixture tools, prompts or resources.
import { writeFileSync } from "node:fs"
import { describe, expect, it } from "vitest"
import { startServer } from "../support/server.ts"
import { run } from "./program.ts"

/** The older revision's scenarios on sessions are left out: a session here holds no state, and never ends. */
const scenarios = {
  "2025-11-25": ["server-initialize", "ping", "tools-list", "dns-rebinding-protection"],
  "2026-07-28": [
    "server-stateless",
    "tools-list",
    "dns-rebinding-protection",
    "server-sse-multiple-streams",
    "caching",
    "http-header-validation",
  ],
}

/** Single checks that do need a fixture. The runner fails if one of them passes, or any other fails. */
const needFixtures = [
  // They call a tool named test_missing_capability.
  "server-stateless:sep-2575-server-rejects-undeclared-capability",
  "server-stateless:sep-2575-missing-capability-http-400",
  // They list prompts and resources, which this server does not declare.
  "caching:sep-2549-prompts-list-caching-hints",
  "caching:sep-2549-resources-list-caching-hints",
  "caching:sep-2549-resources-templates-list-caching-hints",
]

describe.each(Object.entries(scenarios))("revision %s", (revision, names) => {
  it.each(names)("%s", async (name) => {
    const { url, root, at } = await startServer()
    writeFileSync(at("expected.yaml"), JSON.stringify({ server: needFixtures }))
    const options = ["--url", url, "--scenario", name, "--spec-version", revision]
    const report = await run(root, "conformance", "server", ...options, "--expected-failures", "expected.yaml")
    expect(report).toMatch(/Passed: [1-9]/)
  })
})
