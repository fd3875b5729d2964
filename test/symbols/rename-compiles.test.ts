import { spawnSync } from "node:child_process"
import { basename } from "node:path"
import * as fc from "effect/FastCheck"
import { describe, expect, it } from "vitest"
import { settingsFor, steps } from "../support/language-servers.ts"
import { env, has } from "../support/programs.ts"
import { sidecar } from "../support/sidecar.ts"
import { projects } from "./projects.ts"

const RENAMES = steps(2, 4)

describe.each(projects)("$server", ({ server, judge, files }) => {
  const [command = "", ...args] = judge
  const installed = has(server, command)

  it.skipIf(!installed)(
    `leaves a project that ${command} accepts, or names what it left`,
    async () => {
      const s = await sidecar({ files, settings: settingsFor(server) })
      const paths = Object.keys(files)
      const snapshot = () => Object.fromEntries(paths.map((path) => [path, s.read(path)]))
      const compile = () => {
        const { status, stdout, stderr } = spawnSync(command, args, { cwd: s.dir, env, encoding: "utf8" })
        return status === 0 ? "" : stdout + stderr
      }

      // Each symbol that may be renamed is the first word on its line that ends in X.
      const symbols = Object.entries(files).flatMap(([path, text]) =>
        text.split("\n").flatMap((content, index) => {
          const symbol = /\b\w+X\b/.exec(content)?.[0]
          return symbol && content.includes("rename") ? [{ path, line: index + 1, symbol }] : []
        }),
      )
      const count = Math.min(RENAMES, symbols.length)
      const [chosen = []] = fc.sample(fc.shuffledSubarray(symbols, { minLength: count, maxLength: count }), {
        seed: 1,
        numRuns: 1,
      })

      const results: string[] = []
      for (const query of chosen) {
        const before = snapshot()
        const result = await s.ok("lsp_rename", { ...query, new_name: `${query.symbol}2` })
        expect(s.read(query.path)).toContain(`${query.symbol}2`)
        results.push(result)
        const note = /^\[The name is also in .*/m.exec(result)?.[0]
        if (!note) continue
        expect(result).not.toContain("No errors")
        const errors = compile()
        const blamed = paths.filter((path) => errors.includes(basename(path)))
        if (errors)
          expect(
            blamed.some((path) => note.includes(path)),
            `${result}\n${errors}`,
          ).toBe(true)
        s.write(before)
      }
      // The renames that named nothing are judged together.
      expect(compile(), results.join("\n\n")).toBe("")
    },
    120_000,
  )
})
