import { copyFileSync } from "node:fs"
import { expect, it } from "vitest"
import { sandbox } from "../support/server.ts"
import { expectToRemember, expectToServe, run } from "./program.ts"

/** Away from the checkout, whose node_modules would hide a file that the binary lacks. */
const copy = () => {
  const binary = sandbox().at("bezalel")
  copyFileSync("release/bezalel", binary)
  return binary
}

it("prints a calendar version", async () => {
  expect(await run(".", copy(), "--version")).toMatch(/\b\d{6}\.\d{1,2}\.\d+\b/)
})

it("serves real calls", () => expectToServe(copy(), ["--port", "0"], { PATH: "/usr/bin:/bin" }))

it("serves the memory", () => expectToRemember(copy()))
