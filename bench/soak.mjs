// Holds the built server under a mixed load, and checks that it loses and leaks nothing. Linux only; see docs/operations.md.
import { randomUUID } from "node:crypto"
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { delimiter, join, resolve } from "node:path"
import { setTimeout as sleep } from "node:timers/promises"
import { parseArgs } from "node:util"
import { listen, memoryOf, overHttp, overUrl } from "./subjects.mjs"

const option = (value) => ({ type: "string", default: value })
const { values } = parseArgs({
  options: {
    minutes: option("10"),
    clients: option("64"),
    pause: option("400"),
    server: option("dist/bin/bezalel.js"),
  },
})
const [minutes, clients, pauseMs] = [values.minutes, values.clients, values.pause].map(Number)
if (!(minutes > 0 && minutes <= 120 && clients >= 1 && clients <= 256 && pauseMs >= 0))
  throw new Error("--minutes takes up to 120, --clients 1 to 256, and --pause a mean in milliseconds")
const MEMORY_MB = 200

const root = mkdtempSync(join(tmpdir(), "bezalel-soak-"))
const [workdir, temporary] = [join(root, "ws"), join(root, "tmp")]
for (const folder of [workdir, temporary]) mkdirSync(folder)
const lines = (count, line) => Array.from({ length: count }, (_, i) => `${line(i)}\n`).join("")
const put = (name, content) => writeFileSync(join(workdir, name), content)
const read = (name) => readFileSync(join(workdir, name), "utf8")
for (let file = 0; file < 200; file++)
  put(
    `note${file}.txt`,
    lines(500, (i) => `line ${i} of note ${file}`),
  )
put(
  "counters.txt",
  lines(clients, (i) => `client ${i} at 0;`),
)
put("broken.py", "count: int = 'text'\n")

const page = `<h1>Manual</h1>${lines(200, (i) => `<p>Paragraph <a href="/${i}">${i}</a></p>`)}`
const origin = await listen((_, response) =>
  response.writeHead(200, { "content-type": "text/html", connection: "close" }).end(page),
)
const PATH = [resolve("node_modules/.bin"), process.env.PATH].join(delimiter)
const server = await overHttp(
  [process.execPath, resolve(values.server), "--port", "{port}", "--max-jobs", `${clients}`],
  { cwd: workdir, env: { PATH, HOME: root, TMPDIR: temporary } },
)
const url = `http://127.0.0.1:${server.port}/mcp`

const expect = (text, part) => {
  if (!text.includes(part)) throw new Error(`expected "${part}" in: ${text.slice(0, 200)}`)
}
const idOf = (text) => /ID: (\S+)/.exec(text)?.[1]
/** Sends a command, and hangs up while it runs. */
const hangUp = async (params) => {
  const caller = overUrl(url)
  await Promise.race([caller.rpc("tools/call", params).catch(() => {}), sleep(100)])
  caller.stop()
}
const edits = Array(clients).fill(0)
const keyed = Array(clients).fill(0)

/** Each is a weight and a step, which throws on a wrong answer. */
const steps = {
  command: [4, async ({ call }, id) => expect(await call("bash", { command: `echo client ${id}` }), `client ${id}`)],
  "long output": [1, async ({ call }) => expect(await call("bash", { command: "seq 30000" }), "[Full output: ")],
  job: [
    1,
    async ({ call }) => {
      const job_id = idOf(await call("bash", { command: "echo up; sleep 600", run_in_background: true }))
      expect(await call("job_output", { job_id, wait_for: "up" }), "up")
      expect(await call("job_kill", { job_id }), "terminated")
    },
  ],
  terminal: [
    1,
    async ({ call }) => {
      const job_id = idOf(await call("bash", { command: "read a; echo got $a", tty: true, run_in_background: true }))
      expect(await call("job_input", { job_id, input: "it\n", wait_for: "got it" }), "got it")
      expect(await call("job_output", { job_id, wait: true }), "completed")
    },
  ],
  keyed: [
    1,
    async ({ rpc }, id) => {
      const command = `echo once >> keyed${id}.log; sleep 0.2; echo done`
      const params = { name: "bash", arguments: { command }, _meta: { "bezalel/idempotency-key": randomUUID() } }
      await hangUp(params)
      expect(JSON.stringify(await rpc("tools/call", params)), "done")
      if (read(`keyed${id}.log`) !== "once\n".repeat(++keyed[id])) throw new Error("a keyed call did not run once")
    },
  ],
  cancelled: [1, () => hangUp({ name: "bash", arguments: { command: "sleep 600" } })],
  edit: [
    5,
    async ({ call }, id) => {
      const at = (count) => `client ${id} at ${count};`
      await call("edit", { file_path: "counters.txt", old_string: at(edits[id]), new_string: at(edits[id] + 1) })
      edits[id]++
    },
  ],
  view: [5, async ({ call }, id) => expect(await call("view", { file_path: `note${id % 200}.txt` }), "line 499 of")],
  grep: [2, async ({ call }) => expect(await call("grep", { pattern: "line 77 of note 150" }), "note150.txt:78")],
  glob: [1, async ({ call }) => expect(await call("glob", { pattern: "*.py" }), "broken.py")],
  fetch: [
    1,
    async ({ call }) => expect(await call("fetch", { url: `http://127.0.0.1:${origin.address().port}/` }), "# Manual"),
  ],
  diagnostics: [1, async ({ call }) => expect(await call("lsp_diagnostics", { file_path: "broken.py" }), "1:14 error")],
}
const deck = Object.entries(steps).flatMap(([name, [weight, step]]) => Array(weight).fill({ name, step }))

const environmentOf = (pid) => {
  try {
    return readFileSync(`/proc/${pid}/environ`, "utf8")
  } catch {
    return ""
  }
}

/** Logs are kept by design, and so is a bounded stock of named pipes. */
const levels = async () => {
  await sleep(3000)
  const files = readdirSync(temporary, { recursive: true }).filter(
    (name) => !statSync(join(temporary, name)).isDirectory(),
  )
  const ending = (end) => files.filter((name) => name.endsWith(end)).length
  return {
    descriptors: readdirSync(`/proc/${server.pid}/fd`).length,
    processes: readdirSync("/proc").filter((pid) => environmentOf(pid).includes(`HOME=${root}\0`)).length,
    temporary:
      files.length -
      ending(".log") -
      ending("-pipe") +
      readdirSync(workdir).filter((name) => name.endsWith(".tmp")).length,
    logs: ending(".log"),
    pipes: ending("-pipe"),
  }
}

const errors = []
let done = 0
const run = async (id, meanPauseMs, more) => {
  const client = overUrl(url, { modern: id % 2 === 1 })
  const plain = overUrl(url)
  for (let turn = 0; more(turn); turn++) {
    const { name, step } = deck[(id + turn * 7) % deck.length]
    await step({ call: client.call, rpc: plain.rpc }, id).catch((error) => errors.push(`${name}: ${error.message}`))
    done++
    await sleep(Math.random() * 2 * meanPauseMs)
  }
  client.stop()
  plain.stop()
}

try {
  // One round first, so that the starting level includes what starts on first use.
  await run(0, 0, (turn) => turn < deck.length)
  const before = await levels()
  const end = performance.now() + minutes * 60_000
  const memory = []
  const sampler = setInterval(() => memory.push(Math.round(memoryOf(server.pid).now)), minutes * 6000)
  await Promise.all(edits.map((_, id) => run(id, pauseMs, () => performance.now() < end)))
  clearInterval(sampler)
  const after = await levels()
  const peak = Math.round(memoryOf(server.pid).peak)
  console.table({ before, after })
  console.log(`${done} steps, ${edits.reduce((a, b) => a + b)} edits; MB over time: ${memory.join(" ")}; peak ${peak}`)

  if (read("counters.txt") !== lines(clients, (i) => `client ${i} at ${edits[i]};`)) errors.push("an edit was lost")
  if (peak >= MEMORY_MB) errors.push(`memory reached ${peak} MB`)
  for (const kind of ["descriptors", "processes", "temporary"])
    if (after[kind] > before[kind]) errors.push(`${kind} leaked`)
} finally {
  await server.stop()
  origin.close()
  if (readdirSync(temporary).some((name) => name.startsWith("bezalel-")))
    errors.push("temporary files outlived the server")
  rmSync(root, { recursive: true, force: true })
}
console.log(`${errors.length} errors`, ...new Set(errors.slice(0, 20).map((error) => `\n${JSON.stringify(error)}`)))
process.exit(errors.length > 0 ? 1 : 0)
