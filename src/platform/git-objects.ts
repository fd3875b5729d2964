/** Reads objects out of a repository. Git runs in an empty one of ours, so it sees nothing that the other configures. */
import { mkdirSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import * as Effect from "effect/Effect"

const TIMEOUT_MS = 60_000

export interface ObjectSource {
  /** The program. */
  readonly git: string
  /** The repository's folder of objects. */
  readonly objects: string
  /** Where the empty repository may be made. */
  readonly scratch: string
}

/** What `git cat-file` prints for these objects, as far as it gets. */
export const catFile = (source: ObjectSource, mode: string, hashes: ReadonlyArray<string>): Effect.Effect<Buffer> =>
  Effect.tryPromise(async (signal) => {
    const { execFile } = await import("node:child_process")
    mkdirSync(join(source.scratch, "refs"), { recursive: true })
    writeFileSync(join(source.scratch, "HEAD"), "ref: refs/heads/none\n")
    const env = { GIT_DIR: source.scratch, GIT_OBJECT_DIRECTORY: source.objects, GIT_CONFIG_NOSYSTEM: "1" }
    const options = { env, cwd: "/", signal, timeout: TIMEOUT_MS, maxBuffer: 2 ** 28, encoding: "buffer" } as const
    return new Promise<Buffer>((resolve) => {
      const child = execFile(source.git, ["cat-file", "--buffer", mode], options, (_, output) => resolve(output))
      child.stdin?.on("error", () => {}).end(`${hashes.join("\n")}\n`)
    })
  }).pipe(Effect.orElseSucceed(() => Buffer.alloc(0)))
