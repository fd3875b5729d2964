import { spawn, spawnSync } from "node:child_process"
import { once } from "node:events"
import * as fs from "node:fs"
import { onTestFinished } from "vitest"
import { BIN, client, type Sandbox } from "../support/server.ts"

const NAMESPACE = ["--user", "--map-root-user", "--mount"]

export const canMount = spawnSync("unshare", [...NAMESPACE, "mount", "-t", "tmpfs", "none", "/tmp"]).status === 0

/** Mounts a small disk on the sandbox's `data` folder. Only a program that is started behind `enter` sees it. */
export const smallDisk = async (box: Sandbox, megabytes: number) => {
  fs.mkdirSync(box.at("data"))
  const script = `mount -t tmpfs -o size=${megabytes}m none "$0" && echo && exec cat`
  const holder = spawn("unshare", [...NAMESPACE, "sh", "-c", script, box.at("data")])
  onTestFinished(() => void holder.kill())
  await once(holder.stdout, "data")
  const outside = `/proc/${holder.pid}/root${box.at("data")}`
  const fill = () => {
    try {
      fs.appendFileSync(`${outside}/filler`, Buffer.alloc(megabytes * 2 ** 20))
    } catch (error) {
      if (error.code !== "ENOSPC") throw error
    }
  }
  return { outside, fill, enter: ["nsenter", `--target=${holder.pid}`, "--user", "--mount", "--preserve-credentials"] }
}

/** The built sidecar, on the sandbox's workspace and its `data` folder. */
export const serverIn = async (box: Sandbox, enter: string[] = []) => {
  const args = [BIN, "--host", "127.0.0.1", "--port", "0", "--workdir", box.dir, "--data-dir", box.at("data")]
  const [program, ...rest] = [...enter, process.execPath, ...args]
  const child = spawn(program!, rest, { env: box.env, cwd: box.root, stdio: ["ignore", "ignore", "pipe"] })
  const exited = once(child, "exit")
  const stop = async (signal: NodeJS.Signals) => void (child.kill(signal) && (await exited))
  onTestFinished(() => stop("SIGTERM"))
  let log = ""
  const url = await new Promise<string>((resolve, reject) => {
    exited.then(() => reject(new Error(`not listening: ${log}`)))
    child.stderr.on("data", (chunk) => {
      log += chunk
      const found = log.match(/http:\/\/[\d.:]+\/mcp/)
      if (found) resolve(found[0])
    })
  })
  const call = (name: string, args: object = {}, key?: string) =>
    client(url).text(name, args, { headers: key ? { "idempotency-key": key } : {} })
  return { call, stop }
}
