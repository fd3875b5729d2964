// What undo costs, beside its targets. Usage: node bench/undo.mjs [files in the large repository]
import { execFileSync } from "node:child_process"
import { mkdirSync, mkdtempSync, readdirSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { join, resolve } from "node:path"
import { setTimeout as sleep } from "node:timers/promises"
import { largeRepository, project } from "./inputs.mjs"
import { figure, measure, median, print } from "./measure.mjs"
import { rows } from "./rows.mjs"
import { memoryOf, overHttp } from "./subjects.mjs"

const files = Number(process.argv[2] ?? 100_000)
/** Node returns memory to the system some time after its last work. */
const IDLE_MS = 30_000
const root = mkdtempSync(join(tmpdir(), "bezalel-bench-"))
const env = { PATH: process.env.PATH, HOME: root }
const servers = []

const start = async (cwd, ...flags) => {
  const data = mkdtempSync(join(root, "data-"))
  const command = [process.execPath, resolve("dist/bin/bezalel.js"), "--port", "{port}", "--data-dir", data, ...flags]
  servers.push({ ...(await overHttp(command, { cwd, env })), data })
  return servers.at(-1)
}
const nothing = (server) => server.call("bash", { command: "true" })
const timed = async (work) => {
  const begun = performance.now()
  await work()
  return performance.now() - begun
}
const row = (name, ...cells) => print([name, ...cells.map(figure)])

const inSmallRepository = async () => {
  const folder = join(root, "small")
  mkdirSync(folder)
  const { run, floor } = rows.find(({ name }) => name.startsWith("replay")).prepare({ folder, scale: 1 })
  const [on, off] = [await start(folder), await start(folder, "--undo=false")]
  await nothing(on)
  await sleep(1000)
  row("memory when idle in 300 files, MB", memoryOf(on.pid).now, "", "", "under 90")
  const idle = await measure(1000, { on: () => nothing(on), off: () => nothing(off) })
  row("a command that changes nothing", idle.on, `${figure(idle.off)} with undo off`, idle.on - idle.off, "0.5 more")
  const replay = await measure(10, { on: () => run(on.call), off: () => run(off.call), floor })
  const beside = `${figure(replay.floor)} the floor, ${figure(replay.off)} with undo off`
  row("replay of 100 mixed calls", replay.on, beside, `× ${figure(replay.on / replay.floor)}`, "× 2")
}

const restoring = async (count) => {
  const server = await start(project(join(root, `restore-${count}`), count, 10))
  await server.call("bash", { command: "rm -r pkg*" })
  row(`undoing the removal of ${count} files`, await timed(() => server.call("undo", { step: 1 })), "", "", "")
}

/** The least that Node must do before the first command: watch and list each folder, and `lstat` each entry. */
const BARE_SCAN = `const walk = (folder) => {
  fs.watch(folder, { persistent: false })
  for (const name of fs.readdirSync(folder))
    if (name !== ".git" && fs.lstatSync(folder + "/" + name).isDirectory()) walk(folder + "/" + name)
}
const begun = performance.now()
walk(process.cwd())
performance.now() - begun`

const inLargeRepository = async () => {
  const folder = largeRepository(join(root, "large"), files)
  const [first, status, bare] = [[], [], []]
  for (let round = 0; round < 5; round++) {
    await servers.at(-1)?.stop()
    status.push(await timed(() => execFileSync("git", ["status"], { cwd: folder, env })))
    bare.push(Number(execFileSync(process.execPath, ["-p", BARE_SCAN], { cwd: folder, env })))
    const server = await start(folder)
    first.push(await timed(() => nothing(server)))
  }
  const ratio = `× ${figure(median(first) / median(status))}`
  row(`the first command in ${files} files`, median(first), `${figure(median(status))} \`git status\``, ratio, "× 3")
  row("its floor, a bare scan in Node", median(bare), "", `× ${figure(median(bare) / median(status))}`, "")

  const server = servers.at(-1)
  const copied = () => readdirSync(server.data, { recursive: true }).length >= files
  row(
    "its own copy of them",
    await timed(async () => {
      while (!copied()) await sleep(2000)
    }),
    "",
    "",
    "",
  )
  await sleep(IDLE_MS)
  row("memory when idle there, MB", memoryOf(server.pid).now, "", "", "under 150")
  row("a later command there", (await measure(100, { on: () => nothing(server) })).on, "", "", "")
}

try {
  print(["", "With undo", "Beside", "", "Target"])
  print(["---", "--:", "---", "--:", "--:"])
  await inSmallRepository()
  for (const count of [1000, 10_000]) await restoring(count)
  if (files > 0) await inLargeRepository()
} finally {
  await Promise.all(servers.map((server) => server.stop()))
  rmSync(root, { recursive: true, force: true })
}
