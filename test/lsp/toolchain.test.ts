/** The servers use the project's own environment, and install nothing. */

import { execFileSync } from "node:child_process"
import { existsSync, mkdirSync, readdirSync, symlinkSync, unlinkSync, writeFileSync } from "node:fs"
import { createServer } from "node:http"
import type { AddressInfo } from "node:net"
import { delimiter, join } from "node:path"
import { setTimeout as sleep } from "node:timers/promises"
import { describe, expect, it, onTestFinished } from "vitest"
import { steps } from "../support/language-servers.ts"
import { env, has } from "../support/programs.ts"
import { sidecar } from "../support/sidecar.ts"
import { temporary } from "./scripted.ts"

/** Gives the path of its site-packages. */
const makeVenv = (folder: string) => {
  execFileSync("python3", ["-m", "venv", "--without-pip", join(folder, ".venv")])
  return join(folder, ".venv/lib", readdirSync(join(folder, ".venv/lib"))[0]!, "site-packages")
}

const UNRESOLVED = /"widgets" could not be resolved/
const APP = "import widgets\n\nwidgets.go()\n"
const WIDGETS = "def go() -> None: ...\n"

describe.skipIf(!has("python3"))("pyright", () => {
  it("uses the nearest .venv, also one that appears later", async () => {
    const s = await sidecar({ files: { "app.py": APP, "service/app.py": APP }, settings: { env } })
    const check = (file_path: string) => s.ok("lsp_diagnostics", { file_path })
    expect(await check("app.py")).toMatch(UNRESOLVED)
    writeFileSync(join(makeVenv(s.dir), "widgets.py"), WIDGETS)
    expect(await check(".")).toBe("No problems found across 2 file(s).")
    writeFileSync(join(makeVenv(s.at("service")), "widgets.py"), "def go(size: int) -> None: ...\n")
    expect(await check(".")).toMatch(/^service\/app\.py\n.*"size".*\n\[1 diagnostic/)
  })

  it.each([".", "packages/app"])("uses the .venv of a uv workspace, from %s", async (folder) => {
    const root = temporary()
    const s = await sidecar({ settings: { env, workdir: root } })
    s.write({
      "pyproject.toml": '[tool.uv.workspace]\nmembers = ["packages/*"]\n',
      "uv.lock": "",
      "packages/app/pyproject.toml": "",
      "packages/app/app.py": APP,
      "packages/widgets/pyproject.toml": "",
      "packages/widgets/src/widgets/__init__.py": WIDGETS,
    })
    writeFileSync(join(makeVenv(s.dir), "_widgets.pth"), s.at("packages/widgets/src"))
    const inner = await sidecar({ settings: { env, workdir: s.at(folder) } })
    expect(inner.dir).toBe(s.at(folder))
    expect(await inner.ok("lsp_diagnostics", { file_path: s.at("packages/app/app.py") })).toContain("No problems")
  })

  it("says so when the .venv has no interpreter", async () => {
    const s = await sidecar({ files: { "app.py": APP, ".venv/pyvenv.cfg": "", ".venv/bin/x": "" }, settings: { env } })
    symlinkSync("/gone/python", s.at(".venv/bin/python"))
    expect(await s.ok("lsp_diagnostics", { file_path: "app.py" })).toContain(".venv/bin/python leads to no program")
  })

  for (const command of ["pyright-langserver", "basedpyright-langserver"]) {
    it.skipIf(!has(command))(`${command} never runs the .venv when read-only`, async () => {
      const lsp = [{ name: "python", command, args: ["--stdio"], extensions: [".py"] }]
      const s = await sidecar({ files: { "app.py": APP }, settings: { env, lsp, readOnly: true } })
      const marker = join(temporary(), "ran")
      writeFileSync(join(makeVenv(s.dir), "run.pth"), `import os; open(${JSON.stringify(marker)}, "w")\n`)
      expect(await s.ok("lsp_diagnostics", { file_path: "app.py" })).toMatch(UNRESOLVED)
      expect(existsSync(marker)).toBe(false)
    })
  }
})

describe.skipIf(!has("clangd"))("clangd", () => {
  const SOURCE = '#include "size.h"\nint size(void) { return SIZE + EXTRA; }\n'
  const commands = (directory: string, flags: string) =>
    JSON.stringify([{ directory, file: "src/a.c", command: `cc -Iinclude ${flags} -c src/a.c` }])

  it.each([
    [".", "build/debug"],
    [".", "cmake-build-release"],
    ["libs/one", "out/build/x64"],
  ])("finds the compile commands of %s in %s, and follows them", async (project, build) => {
    const at = (name: string) => join(project, name)
    const files = { ".gitignore": "*build*\n", [at("src/a.c")]: SOURCE, [at("include/size.h")]: "#define SIZE 1\n" }
    const s = await sidecar({ files, settings: { env } })
    const check = () => s.ok("lsp_diagnostics", { file_path: at("src/a.c") })
    expect(await check()).toContain("'size.h' file not found")
    s.write({ [at(`${build}/compile_commands.json`)]: commands(s.at(project), "-DEXTRA=1") })
    expect(await check()).toContain("No problems")
    s.write({ [at(`${build}/compile_commands.json`)]: commands(s.at(project), "") })
    expect(await check()).toContain("undeclared identifier 'EXTRA'")
  })

  it("leaves the choice to a .clangd file that makes it", async () => {
    const files = {
      ".clangd": "CompileFlags:\n  CompilationDatabase: mine\n",
      "src/a.c": SOURCE,
      "include/size.h": "#define SIZE 1\n",
    }
    const s = await sidecar({ files, settings: { env } })
    s.write({ "mine/compile_commands.json": commands(s.dir, "-DEXTRA=1") })
    s.write({ "build/debug/compile_commands.json": commands(s.dir, "") })
    expect(await s.ok("lsp_diagnostics", { file_path: "src/a.c" })).toContain("No problems")
  })
})

for (const [command, ...args] of [
  ["tsc", "--lsp", "--stdio"],
  ["tsgo", "--lsp", "--stdio"],
  ["typescript-language-server", "--stdio"],
] as const) {
  it.skipIf(!has(command))(`${command} installs no types`, async () => {
    const home = temporary()
    writeFileSync(join(home, "npm"), `#!/bin/sh\necho "$@" >> ${home}/calls\n`, { mode: 0o755 })
    const s = await sidecar({
      files: { "package.json": '{"dependencies":{"lodash":"4"}}', "a.js": 'const _ = require("lodash")\n' },
      settings: {
        env: { PATH: home + delimiter + env.PATH, HOME: home },
        lsp: [{ name: "js", command, args, extensions: [".js"], settings: { typescript: { format: {} } } }],
      },
    })
    await s.ok("lsp_diagnostics", { file_path: "a.js" })
    // It would start in the background, with no sign.
    await sleep(1000)
    expect(existsSync(join(home, "calls"))).toBe(false)
  })

  it.skipIf(!has(command))(`${command} calls no project clean whose tsconfig.json is broken`, async () => {
    const lsp = [{ name: "ts", command, args, extensions: [".ts"] }]
    const s = await sidecar({ files: { "src/a.ts": "export {}\n" }, settings: { env, lsp } })
    for (let i = 0; i < steps(1, 2); i++) {
      s.write({ "tsconfig.json": '{"extends":"./gone.json"}' })
      expect(await s.ok("lsp_diagnostics")).toMatch(/^Incomplete.*tsconfig\.json has an error: .*gone\.json/s)
      s.write({ "tsconfig.json": "{}" })
      expect(await s.ok("lsp_diagnostics")).toContain("No problems")
    }
  })
}

for (const { program, files, user, library, broken } of [
  {
    program: "tsc",
    files: { "app/tsconfig.json": "{}", "lib/size.ts": "export const size = 1\n" },
    user: ["app/a.ts", 'import { size } from "../lib/size"\nexport const n = size\n'],
    library: "lib/size.ts",
    broken: "export const area = 1\n",
  },
  {
    program: "pyright-langserver",
    files: { "app/pyrightconfig.json": '{"extraPaths":["../lib"]}', "lib/sizes.py": "size = 1\n" },
    user: ["app/a.py", "from sizes import size\n\nprint(size)\n"],
    library: "lib/sizes.py",
    broken: "area = 1\n",
  },
  {
    program: "gopls",
    files: {
      "app/go.mod": "module app\ngo 1.21\nrequire lib v0.0.0\nreplace lib => ../lib\n",
      "lib/go.mod": "module lib\ngo 1.21\n",
      "lib/size.go": "package lib\nconst Size = 1\n",
    },
    user: ["app/a.go", 'package app\nimport "lib"\nvar _ = lib.Size\n'],
    library: "lib/size.go",
    broken: "package lib\n",
  },
] as const) {
  it.skipIf(!has(program))(`${program} sees a change in the repository, outside the workspace`, async () => {
    const repository = await sidecar({ files: { ...files, [user[0]]: user[1], ".git/HEAD": "" } })
    const s = await sidecar({ settings: { env, workdir: repository.at("app") } })
    expect(await s.ok("lsp_diagnostics")).toContain("No problems")
    repository.write({ [library]: broken })
    expect(await s.ok("lsp_diagnostics")).toMatch(/error: .*size/i)
  })
}

describe("installed packages", () => {
  const USER = 'import { size } from "widgets"\nexport const n: number = size\n'
  const PROJECT = { "tsconfig.json": '{"compilerOptions":{"strict":true}}', "a.ts": USER }
  const sizeOf = (type: string) => `export declare const size: ${type}\n`

  it("a linked package is followed when it changes, moves and goes", async () => {
    const [first, second] = [temporary(), temporary()]
    const s = await sidecar({ files: { ...PROJECT, "node_modules/.keep": "" }, settings: { env } })
    const check = () => s.ok("lsp_diagnostics", { file_path: "a.ts" })
    const link = s.at("node_modules/widgets")
    s.write({ [`${first}/index.d.ts`]: sizeOf("number"), [`${second}/index.d.ts`]: sizeOf("number") })
    symlinkSync(first, link)
    expect(await check()).toContain("No problems")
    s.write({ [`${first}/index.d.ts`]: sizeOf("string") })
    expect(await check()).toContain("not assignable")
    unlinkSync(link)
    symlinkSync(second, link)
    expect(await check()).toContain("No problems")
    unlinkSync(link)
    expect(await check()).toContain("Cannot find module 'widgets'")
  })

  it("a change deep among thousands of folders is seen", async () => {
    const deep = "node_modules/widgets/z/z/z/z/size.d.ts"
    const index = { "node_modules/widgets/index.d.ts": 'export * from "./z/z/z/z/size"\n' }
    const s = await sidecar({ files: { ...PROJECT, ...index, [deep]: sizeOf("number") }, settings: { env } })
    for (let i = 0; i < 4500; i++) mkdirSync(s.at(`node_modules/other${i}`))
    expect(await s.ok("lsp_diagnostics", { file_path: "a.ts" })).toContain("No problems")
    s.write({ [deep]: sizeOf("string") })
    expect(await s.ok("lsp_diagnostics", { file_path: "a.ts" })).toContain("not assignable")
  })
})

it("calls no project clean whose pyrightconfig.json is broken", async () => {
  const s = await sidecar({ files: { "a.py": "", "pyrightconfig.json": "{strict" }, settings: { env } })
  expect(await s.ok("lsp_diagnostics")).toMatch(/^Incomplete.*pyrightconfig\.json" could not be parsed/s)
})

describe.skipIf(!has("gopls"))("gopls", () => {
  /** With a module proxy that has nothing, and notes what it is asked for. */
  const start = async (files: Record<string, string>) => {
    const requests: string[] = []
    const proxy = createServer((request, response) => {
      requests.push(request.url!)
      response.writeHead(404).end()
    })
    await new Promise<void>((resolve) => proxy.listen(0, "127.0.0.1", resolve))
    onTestFinished(() => void proxy.close())
    const GOPROXY = `http://127.0.0.1:${(proxy.address() as AddressInfo).port}`
    const goEnv = {
      ...env,
      GOPROXY,
      GOSUMDB: "off",
      GOTOOLCHAIN: "auto",
      GOFLAGS: "-modcacherw",
      GOMODCACHE: temporary(),
    }
    return { requests, goEnv, ...(await sidecar({ files, settings: { env: goEnv } })) }
  }

  it("downloads no toolchain, and says that it lacks one", async () => {
    const s = await start({ "go.mod": "module m\ngo 1.99.0\n", "a.go": "package m\n" })
    const { text } = await s.call("lsp_diagnostics")
    expect(text).toContain("1.99")
    expect(text).not.toContain("No problems")
    expect(s.requests).toEqual([])
    s.write({ "go.mod": "module m\ngo 1.21\n" })
    expect(await s.ok("lsp_diagnostics")).toContain("No problems")
  })

  it("names a file that its build tags leave out", async () => {
    const s = await start({
      "go.mod": "module m\ngo 1.21\n",
      "a.go": "package m\n",
      "b.go": "//go:build x\n\npackage m\n",
    })
    expect(await s.ok("lsp_diagnostics")).toMatch(/^Incomplete.*not checked \(b\.go\).*build tags/s)
  })

  it.skipIf(!has("python3"))("downloads no module, and sees one that is downloaded later", async () => {
    const s = await start({
      "go.mod": "module m\ngo 1.21\nrequire example.test/dep v1.0.0\n",
      "a.go": 'package m\nimport "example.test/dep"\nvar _ = dep.N\n',
    })
    const source = temporary()
    s.write({
      [`${source}/example.test/dep@v1.0.0/dep.go`]: "package dep\nconst N = 1\n",
      [`${source}/proxy/example.test/dep/@v/v1.0.0.mod`]: "module example.test/dep\n",
      [`${source}/proxy/example.test/dep/@v/v1.0.0.info`]: '{"Version":"v1.0.0"}',
    })
    const zip = `import zipfile
with zipfile.ZipFile("proxy/example.test/dep/@v/v1.0.0.zip", "w") as z: z.write("example.test/dep@v1.0.0/dep.go")`
    execFileSync("python3", ["-c", zip], { cwd: source })
    const download = (GOMODCACHE: string) =>
      execFileSync("go", ["mod", "download", "example.test/dep"], {
        cwd: s.dir,
        env: { ...s.goEnv, GOMODCACHE, GOPROXY: `file://${source}/proxy` },
      })
    // This writes go.sum, so that the later download changes nothing in the workspace.
    download(temporary())
    expect((await s.call("lsp_diagnostics")).text).toMatch(/could not import.*go mod download/s)
    expect(s.requests).toEqual([])
    download(s.goEnv.GOMODCACHE)
    expect(await s.ok("lsp_diagnostics")).toContain("No problems")
  })
})
