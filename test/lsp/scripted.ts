/** Starts the sidecar with the scripted language server. */
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { fileURLToPath } from "node:url"
import { onTestFinished, vi } from "vitest"
import { sidecar } from "../support/sidecar.ts"

const program = fileURLToPath(new URL("scripted-server.mjs", import.meta.url))
export const eventually = (check: () => void) => vi.waitFor(check, { timeout: 20_000 })

export const temporary = () => {
  const folder = mkdtempSync(join(tmpdir(), "bezalel-lsp-"))
  onTestFinished(() => rmSync(folder, { recursive: true }))
  return folder
}

const isAlive = (pid: number) => {
  try {
    return process.kill(pid, 0)
  } catch {
    return false
  }
}

export const script = (...faults: string[]) => {
  const path = join(temporary(), "log")
  writeFileSync(path, "")
  const log = () => readFileSync(path, "utf8")
  const pids = () => [...log().matchAll(/^pid (\d+)/gm)].map((match) => Number(match[1]))
  const server = {
    name: "script",
    command: process.execPath,
    args: [program, ...faults],
    env: [`SCRIPT_LOG=${path}`],
    extensions: [".x"],
    root_markers: ["root"],
    settings: { a: { b: 7 } },
  }
  return { lsp: [server], log, pids, alive: () => pids().filter(isAlive) }
}

export const start = async (faults: string[], files = {}, settings = {}) => {
  const server = script(...faults)
  return {
    ...server,
    ...(await sidecar({ files: { "a.x": "ok\n", ...files }, settings: { lsp: server.lsp, ...settings } })),
  }
}
