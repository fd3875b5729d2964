import { spawn } from "node:child_process"
import { existsSync, mkdirSync, readFileSync } from "node:fs"
import { join, resolve } from "node:path"
import { onTestFinished, vi } from "vitest"
import { type Files, makeTempFolder, removeTempFolder, writeFiles } from "../../src/platform/temp-folder.ts"

export const BIN = resolve("dist/bin/bezalel.js")

export const eventually = <A>(check: () => A | Promise<A>) => vi.waitFor(check, { timeout: 20_000, interval: 10 })

export const alive = (pid: number) =>
  existsSync(`/proc/${pid}`) && !/\) Z/.test(readFileSync(`/proc/${pid}/stat`, "utf8"))

/** The process id that a command wrote to this file. */
export const pidIn = (file: string) => eventually(() => Number(readFileSync(file, "utf8").match(/\d+/)![0]))

export const jobId = (text: string) => text.match(/ID: (\S+)$/m)![1]!

/** A folder with a workspace, a home and a temporary folder, removed when the test ends. */
export const sandbox = (files: Files = {}) => {
  const root = makeTempFolder()
  onTestFinished(() => removeTempFolder(root))
  for (const name of ["ws", "home", "tmp"]) mkdirSync(join(root, name))
  writeFiles(root, files)
  const env = { PATH: process.env.PATH!, HOME: join(root, "home"), TMPDIR: join(root, "tmp") }
  return { root, env, dir: join(root, "ws"), at: (name: string) => join(root, name) }
}

export type Sandbox = ReturnType<typeof sandbox>

/** Runs the built program until the test ends. */
export const launch = (box: Sandbox, args: string[], env: Record<string, string> = {}) => {
  const child = spawn(process.execPath, [BIN, ...args], { cwd: box.root, env: { ...box.env, ...env } })
  const run = { child, stdout: "", stderr: "", exited: new Promise<number | null>((done) => child.on("close", done)) }
  child.stdin.on("error", () => {})
  child.stdout.on("data", (chunk) => (run.stdout += chunk))
  child.stderr.on("data", (chunk) => (run.stderr += chunk))
  onTestFinished(async () => {
    child.kill()
    await run.exited
  })
  return run
}

export interface PostOptions {
  headers?: Record<string, string>
  signal?: AbortSignal
}

export const client = (url: string, token?: string) => {
  const post = (body: unknown, { headers, signal }: PostOptions = {}) =>
    fetch(url, {
      method: "POST",
      signal,
      headers: { "content-type": "application/json", ...(token && { authorization: `Bearer ${token}` }), ...headers },
      body: typeof body === "string" ? body : JSON.stringify(body),
    })
  const rpc = async (method: string, params?: unknown, options?: PostOptions) =>
    (await post({ jsonrpc: "2.0", id: 1, method, params }, options)).json()
  const text = async (name: string, args: object = {}, options?: PostOptions): Promise<string> =>
    (await rpc("tools/call", { name, arguments: args }, options)).result.content[0].text
  return { post, rpc, text }
}

/** The built sidecar on a free loopback port. */
export const startServer = async (
  options: { args?: string[]; env?: Record<string, string>; token?: string; files?: Files } = {},
) => {
  const { args = [], env, token, files } = options
  const box = sandbox(files)
  const run = launch(box, ["--host", "127.0.0.1", "--port", "0", "--workdir", box.dir, ...args], {
    ...(token && { BEZALEL_AUTH_TOKEN: token }),
    ...env,
  })
  const base = await eventually(() => {
    const found = run.stderr.match(/(http:\/\/[\d.:]+)\/mcp/)
    if (!found) throw new Error(`not listening: ${run.stderr}`)
    return found[1]!
  })
  return { ...box, ...client(`${base}/mcp`, token), run, base, url: `${base}/mcp` }
}
