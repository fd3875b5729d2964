// Measures the built server beside its floors and peers. docs/performance.md has the options and the method.
import { cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync } from "node:fs"
import { cpus, tmpdir } from "node:os"
import { delimiter, dirname, join, resolve } from "node:path"
import { setTimeout as sleep } from "node:timers/promises"
import { parseArgs } from "node:util"
import { rgPath } from "@vscode/ripgrep"
import { put, source } from "./inputs.mjs"
import { figure, measure, median, print } from "./measure.mjs"
import { rows } from "./rows.mjs"
import { asFilesystemServer, asLibrary, memoryOf, overCommandLine, overHttp, overStdio, overUrl } from "./subjects.mjs"

const text = { type: "string" }
const { values: options } = parseArgs({
  options: {
    tree: text,
    page: text,
    peer: text,
    "filesystem-peer": text,
    server: text,
    only: text,
    embedded: { type: "boolean" },
    scale: { ...text, default: "1" },
  },
})
const scale = Number(options.scale)
const root = mkdtempSync(join(tmpdir(), "bezalel-bench-"))
const workdir = join(root, "ws")
mkdirSync(workdir)
// The peers find the same ripgrep and language server on PATH.
const PATH = [dirname(rgPath), resolve("node_modules/.bin"), process.env.PATH].join(delimiter)
const spawning = { cwd: workdir, env: { PATH, HOME: root } }
const words = (command) => command.split(" ").map((word) => word.replace("{workdir}", workdir))
const ours = options.server ? words(options.server) : [process.execPath, resolve("dist/bin/bezalel.js")]

const starters = {
  HTTP: () => overHttp([...ours, "--port", "{port}"], spawning),
  "HTTP 2026": () => overHttp([...ours, "--port", "{port}"], spawning, { modern: true }),
  stdio: () => overStdio([...ours, "--stdio"], spawning),
  ...(options.embedded && {
    library: () => asLibrary(workdir, spawning.env),
    command: () => overCommandLine(ours, () => subjects.HTTP.port, spawning),
  }),
  ...(options.peer && {
    peer: () => (/^https?:/.test(options.peer) ? overUrl(options.peer) : overHttp(words(options.peer), spawning)),
  }),
  ...(options["filesystem-peer"] && {
    filesystem: async () => asFilesystemServer(await overStdio([...words(options["filesystem-peer"]), root], spawning)),
  }),
}
const columns = [...Object.keys(starters), "floor"]

const printRow = (name, by) =>
  print([
    name,
    ...[...columns.map((column) => by[column]), by.peer / by.HTTP || "", by.HTTP / by.floor || ""].map(figure),
  ])
const wanted = (name) => new RegExp(options.only ?? "").test(name)

let treePath
const tree = () => {
  if (treePath) return treePath
  treePath = options.tree && scale === 1 ? resolve(options.tree) : join(root, "tree")
  for (let copy = 0; copy < scale && treePath === join(root, "tree"); copy++) {
    if (options.tree) cpSync(options.tree, join(treePath, `copy${copy}`), { recursive: true })
    else
      for (let i = 0; i < 5000; i++)
        put(
          join(treePath, `copy${copy}/p${i % 40}/q${i % 23}/f${i}${i % 9 ? "" : "_test"}.go`),
          `func f${i}() {\n${source(100)}}\n`,
        )
  }
  return treePath
}

const subjects = {}
const each = (read) =>
  Object.fromEntries(Object.entries(subjects).map(([name, subject]) => [name, subject.pid && read(subject)]))
const cleanUp = async () => {
  await Promise.all(Object.values(subjects).map((subject) => subject.stop()))
  rmSync(root, { recursive: true, force: true })
}
for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => cleanUp().then(() => process.exit(1)))

try {
  console.log(`Node ${process.version}, ${cpus().length} × ${cpus()[0].model}, scale ${scale}. Medians in ms.\n`)
  print(["", ...columns, "peer ÷ HTTP", "HTTP ÷ floor"])
  print(["---", ...columns.map(() => "--:"), "--:", "--:"])

  const ready = {}
  for (let round = wanted("start") ? 7 : 1; round > 0; round--) {
    for (const [name, start] of Object.entries(starters)) {
      await subjects[name]?.stop()
      subjects[name] = await start()
      ready[name] = [...(ready[name] ?? []), subjects[name].readyMs]
    }
  }
  printRow(
    "start, to the first answer",
    Object.fromEntries(Object.entries(ready).map(([name, times]) => [name, median(times)])),
  )
  await sleep(1000)
  printRow(
    "memory when idle, MB",
    each(({ pid }) => memoryOf(pid).now),
  )

  const html = options.page && readFileSync(options.page, "utf8")
  for (const [index, { name, runs, fixed, prepare }] of rows.entries()) {
    if (!wanted(name) || (fixed && scale !== 1)) continue
    const { run, floor } = await prepare({ folder: join(root, `row${index}`), workdir, scale, tree, html })
    const contenders = Object.fromEntries(Object.entries(subjects).map(([label, { call }]) => [label, () => run(call)]))
    printRow(name, await measure(runs, { ...contenders, ...(floor && { floor }) }))
  }

  printRow(
    "memory at the peak, MB",
    each(({ pid }) => memoryOf(pid).peak),
  )
  console.log(`\ntools/list: ${Buffer.byteLength(JSON.stringify(await subjects.HTTP.rpc("tools/list", {})))} bytes`)
} finally {
  await cleanUp()
}
