// Measures the built server beside its floors and peers. docs/performance.md has the options and the method.
import { cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync } from "node:fs"
import { cpus, tmpdir } from "node:os"
import { delimiter, dirname, join, resolve } from "node:path"
import { setTimeout as sleep } from "node:timers/promises"
import { parseArgs } from "node:util"
import { rgPath } from "@vscode/ripgrep"
import { put, source } from "./inputs.mjs"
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
/** A subject stops taking turns in a row once it has used this much time on at least three. */
const BUDGET_MS = 6000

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

const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1]
const figure = (value) => (Number.isFinite(value) ? String(Number(value.toPrecision(3))) : (value ?? ""))
const print = (cells) => console.log(`| ${cells.join(" | ")} |`)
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

/** The subjects take turns in blocks, so that noise falls on all alike. The first block warms up and is not counted. */
const measure = async (runs, contenders) => {
  const block = Math.ceil(runs / 10)
  const entries = Object.entries(contenders).map(([name, run]) => ({ name, run, times: [], spent: 0 }))
  for (let round = -3; round * block < runs; round++) {
    for (const entry of entries) {
      for (
        let i = 0;
        i < block && !entry.failed && (entry.spent < BUDGET_MS || (round >= 0 && entry.times.length < 3));
        i++
      ) {
        const start = performance.now()
        try {
          await entry.run()
        } catch (error) {
          if (entry.name !== "peer" && entry.name !== "filesystem") throw error
          entry.failed = error.code === "ERR_ASSERTION" ? "wrong" : "-"
          entry.wrongMs = performance.now() - start
        }
        entry.spent += performance.now() - start
        if (round >= 0) entry.times.push(performance.now() - start)
      }
    }
  }
  return Object.fromEntries(
    entries.map(({ name, times, failed, wrongMs }) => [
      name,
      failed === "wrong" ? `wrong, in ${figure(wrongMs)}` : (failed ?? median(times)),
    ]),
  )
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
