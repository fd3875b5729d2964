import { execFileSync } from "node:child_process"
import * as Effect from "effect/Effect"
import { expect } from "vitest"
import { sidecarLayer, sidecarSettings } from "../../src/layers/sidecar.ts"
import { Search } from "../../src/services/search.ts"
import { sandbox } from "../support/server.ts"
import type { sidecar } from "../support/sidecar.ts"

type Sidecar = Awaited<ReturnType<typeof sidecar>>

/** For the property tests. Set RUNS=10 to run ten times as many cases, and SEED for other ones. */
export const cases = (count: number) => ({
  seed: Number(process.env.SEED ?? 12),
  numRuns: count * Number(process.env.RUNS ?? 1),
  endOnFailure: true,
})

export const NOTHING = "No matches found."

export const git = (cwd: string, ...args: string[]) =>
  execFileSync(
    "git",
    ["-c", "user.name=t", "-c", "user.email=t@example.com", "-c", "protocol.file.allow=always", ...args],
    {
      cwd,
      stdio: "pipe",
      encoding: "utf8",
      env: { PATH: process.env.PATH, GIT_CONFIG_NOSYSTEM: "1", LC_ALL: "C.UTF-8" },
    },
  )

/** Makes a repository that tracks every file now in the folder, ignored or not. */
export const trackAll = (cwd: string, ...initArgs: string[]) => {
  git(cwd, "init", "--template=", ...initArgs)
  git(cwd, "add", "--force", ".")
}

export const commitAll = (cwd: string) => {
  trackAll(cwd)
  git(cwd, "commit", "--allow-empty", "-m", "start")
}

export const tree = (...names: string[]) => Object.fromEntries(names.map((name) => [name, "x"]))

/** The lines of a result, without its notes. */
export const results = (text: string) =>
  text.split("\n").filter((line) => line !== NOTHING && !/^\[(Skipped|Partial|include|pattern)/.test(line))

const filesOfTree = (text: string) => {
  const stack: string[] = []
  return results(text).flatMap((line) => {
    const name = line.trimStart()
    stack.splice((line.length - name.length) / 2, Infinity, name)
    return name.includes("/") ? [] : [stack.join("").replace(/^\.\//, "")]
  })
}

/** The files that all three tools see, less the dot files that set the scene. */
export const seen = async (s: Sidecar, args = {}) => {
  const [listed, wide, deep, found] = await Promise.all([
    s.ok("ls", { depth: 20, ...args }),
    s.ok("glob", { pattern: "*", limit: 1000, ...args }),
    s.ok("glob", { pattern: "**/*", limit: 1000, ...args }),
    s.ok("grep", { pattern: "^", include: "*", files_only: true, limit: 1000, ...args }),
  ])
  expect(filesOfTree(listed).sort()).toEqual(results(wide).sort())
  expect([results(deep), results(found)]).toEqual([results(wide), results(wide)])
  return results(wide).filter((path) => !/(^|\/)\./.test(path))
}

export const withSearch = <A, E>(workdir: string, use: (search: Search["Type"]) => Effect.Effect<A, E>) =>
  Effect.runPromise(
    Effect.flatMap(Search, use).pipe(
      Effect.provide(sidecarLayer(sidecarSettings({ workdir, dataDir: sandbox().root }))),
    ),
  )
