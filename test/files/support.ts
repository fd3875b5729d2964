import { spawnSync } from "node:child_process"
import * as fs from "node:fs"
import { SystemError } from "@effect/platform/Error"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { WorkspaceLive } from "../../src/layers/files/index.ts"
import { FileSystemLive } from "../../src/platform/file-system.ts"
import { Workspace } from "../../src/services/files.ts"
import type { Files, HarnessOptions } from "../../src/testing/harness.ts"
import { sharedSidecar, sidecar } from "../support/sidecar.ts"

/** The harness, with the Workspace service that its tools use. */
export const workspace = async (options: HarnessOptions = {}) => {
  let service: Workspace["Type"]
  const spy = Layer.tap(WorkspaceLive, (context) =>
    Effect.provide(
      Effect.map(Workspace, (made) => {
        service = made
      }),
      context,
    ),
  )
  const s = await sidecar({ ...options, layers: { fileSystem: FileSystemLive, workspace: spy, ...options.layers } })
  return { ...s, run: <A, E>(use: (ws: Workspace["Type"]) => Effect.Effect<A, E>) => Effect.runPromise(use(service)) }
}

export const errno = (code: string) =>
  Effect.fail(new SystemError({ module: "FileSystem", method: "test", reason: "Unknown", cause: { code } }))

/** Whether a program that judges a test is installed, and runs here. */
export const canRun = (program: string, ...args: Array<string>) => spawnSync(program, args).status === 0

export const unified = (name: string, body: string) => `--- a/${name}\n+++ b/${name}\n${body}\n`

export const empty = (dir: string) => {
  for (const name of fs.readdirSync(dir)) fs.rmSync(`${dir}/${name}`, { recursive: true })
}

/** One sidecar for a test file. Each call gives it with only these files in its workspace. */
export const reusedSidecar = async () => {
  const s = await sharedSidecar()
  return (files: Files = {}) => {
    empty(s.dir)
    s.write(files)
    return s
  }
}
