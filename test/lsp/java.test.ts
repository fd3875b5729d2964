/** jdtls takes many seconds to start, so these run only under TEST_THOROUGH, with one server for each project. */
import { spawnSync } from "node:child_process"
import { readdirSync, rmSync } from "node:fs"
import { describe, expect, it } from "vitest"
import { env, has } from "../support/programs.ts"
import { sandbox } from "../support/server.ts"
import { sidecar } from "../support/sidecar.ts"

const POM = `<project><modelVersion>4.0.0</modelVersion><groupId>m</groupId><artifactId>m</artifactId><version>1</version>
<properties><maven.compiler.release>17</maven.compiler.release></properties></project>\n`

const shape = (type = "int") =>
  `package shapes;\n\npublic class Box {\n  public ${type} area(int side) {\n    return ${type === "int" ? "side" : "null"};\n  }\n}\n`
const MAIN = "package app;\n\nimport shapes.Box;\n\npublic class Main {\n  public int size = new Box().area(2);\n}\n"

describe.runIf(process.env.TEST_THOROUGH && has("jdtls", "javac"))("jdtls", { timeout: 300_000 }, () => {
  it.each([
    ["a Maven project", "src/main/java", { "pom.xml": POM }],
    ["a project with no build file", "src", {}],
  ])("agrees with javac on %s, and writes no file into it", async (_, sources, build) => {
    const [box, main] = [`${sources}/shapes/Box.java`, `${sources}/app/Main.java`]
    const files = { ...build, [box]: shape(), [main]: MAIN }
    const s = await sidecar({ files, settings: { env: { ...env, HOME: sandbox().root }, lspTimeout: 200 } })
    const expectBroken = async (isBroken: boolean) => {
      const args = ["-d", sandbox().root, "-sourcepath", sources, main]
      expect(spawnSync("javac", args, { cwd: s.dir, env }).status !== 0).toBe(isBroken)
      const text = await s.ok("lsp_diagnostics", { file_path: main })
      expect(/\d+:\d+ error/.test(text), text).toBe(isBroken)
    }
    await expectBroken(false)
    s.write({ [box]: shape("String") })
    await expectBroken(true)
    rmSync(s.at(box))
    await expectBroken(true)
    s.write({ [box]: shape() })
    await expectBroken(false)

    expect(await s.ok("lsp_symbols", { file_path: box })).toContain("  method area (lines 4-6)")
    expect(await s.ok("lsp_references", { symbol: "Box.area" })).toContain(`${main}:6:`)
    await s.ok("lsp_rename", { symbol: "area", new_name: "surface" })
    await s.ok("lsp_rename", { symbol: "Box", new_name: "Square" })
    expect(s.read(main)).toContain("new Square().surface(2)")
    await expectBroken(false)
    const left = readdirSync(s.dir, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile())
    expect(left.map(({ name }) => name).sort()).toEqual(["Main.java", "Square.java", ...Object.keys(build)])
  })
})
