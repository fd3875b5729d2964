// Sets a client up as its form says, in a new home folder, and runs the form's command.
import { spawn } from "node:child_process"
import { mkdirSync, realpathSync, symlinkSync } from "node:fs"
import { networkInterfaces } from "node:os"
import { join } from "node:path"
import { onTestFinished } from "vitest"
import { clients } from "../../../src/domain/clients/clients.ts"
import { writeFiles } from "../../../src/platform/temp-folder.ts"
import { BIN, sandbox, startServer } from "../../support/server.ts"
import { type ScriptedCall, scriptedModel } from "./model.ts"
import type { Subject } from "./subjects.ts"

const { CLIENT_MODULES } = process.env
if (!CLIENT_MODULES || Object.keys(networkInterfaces()).join() !== "lo")
  throw new Error("The clients run only in a network namespace with loopback alone. Use: .ci/run clients")

const TOKEN = "dummy-token"

const merge = (file: string, old: string | undefined, text: string) => {
  if (old === undefined) return text
  return file.endsWith(".json") ? JSON.stringify({ ...JSON.parse(old), ...JSON.parse(text) }) : `${old}\n\n${text}`
}

export interface Run {
  transport: "http" | "stdio"
  /** By the names that Bezalel gives its tools. */
  calls: ScriptedCall[]
  /** For a server over HTTP. */
  serverArgs?: string[]
}

export const runClient = async (subject: Subject, { transport, calls, serverArgs }: Run) => {
  const form = clients.find(({ name }) => name === subject.name)!
  const server = transport === "http" ? await startServer({ token: TOKEN, args: serverArgs }) : undefined
  const script = calls.map(({ name, args }) => ({ name: subject.prefix + name, args }))
  const model = await scriptedModel(subject.api, script)

  const box = sandbox()
  const files = subject.files?.(model.url) ?? {}
  const connect = server ? form.http({ url: server.url, tokenVariable: "BEZALEL_AUTH_TOKEN" }) : form.stdio!
  for (const step of [connect, ...(form.ownToolsOff ?? [])])
    files[step.file!] = merge(step.file!, files[step.file!], step.text)
  const placeOf = (file: string) => (file.startsWith("~") ? file.replace("~", "home") : `ws/${file}`)
  writeFiles(box.root, Object.fromEntries(Object.entries(files).map(([file, text]) => [placeOf(file), text])))

  // The client's name leads to the pinned copy, whatever else is on this machine.
  const [command, file] = subject.program
  mkdirSync(box.at("bin"))
  for (const [name, target] of Object.entries({
    [command]: join(CLIENT_MODULES, file),
    bezalel: BIN,
    node: process.execPath,
  }))
    symlinkSync(realpathSync(target), box.at(`bin/${name}`))

  const env = {
    ...box.env,
    ...subject.env(model.url),
    ...(server && { BEZALEL_AUTH_TOKEN: TOKEN }),
    PATH: `${box.at("bin")}:/usr/bin:/bin`,
    XDG_STATE_HOME: box.at("state"),
    TASK: "Do the work.",
  }
  const child = spawn("/bin/sh", ["-c", `exec ${form.unattended}`], {
    cwd: box.dir,
    env,
    detached: true,
    stdio: ["ignore", "pipe", "pipe"],
  })
  let output = ""
  for (const stream of [child.stdout, child.stderr]) stream.on("data", (chunk) => (output += chunk))
  const exited = new Promise<number | null>((done) => child.on("exit", done))
  /** As a terminal does, to the client's whole group. */
  const signal = (name: NodeJS.Signals) => process.kill(-child.pid!, name)
  onTestFinished(async ({ task }) => {
    if (child.exitCode === null && child.signalCode === null) signal("SIGKILL")
    await exited
    if (task.result?.state === "fail") console.error(output.slice(-3000))
  })
  return { box, exited, signal, seen: model.seen, server, workspace: server?.dir ?? box.dir }
}
