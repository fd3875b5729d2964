// Recall@k on LoCoMo (Maharana et al., Snap Research), through the built program's tools. The data is not included.
import { execFileSync } from "node:child_process"
import { mkdtempSync, readFileSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { fileURLToPath } from "node:url"
import { overStdio } from "./subjects.mjs"

const DEPTHS = [1, 5, 10, 20]

const [data] = process.argv.slice(2)
if (!data) {
  console.error("Usage: node bench/recall.mjs LOCOMO.json")
  process.exit(2)
}

const paragraph = ({ speaker, text, blip_caption: caption }) =>
  `${speaker}: ${text}${caption ? ` [image: ${caption}]` : ""}`.replace(/\s+/g, " ")

/** Writes one document per dialogue, and gives the turn at each path and line. */
const store = async (server, space, conversation) => {
  const turnAt = new Map()
  for (const [name, turns] of Object.entries(conversation)) {
    if (!Array.isArray(turns)) continue
    const path = `${name}.md`
    const content = [`# ${conversation[`${name}_date_time`]}`, ...turns.map(paragraph)].join("\n\n")
    await server.call("bezial_write", { space, path, content })
    for (const [index, turn] of turns.entries()) turnAt.set(`${path}:${3 + 2 * index}`, turn.dia_id)
  }
  return turnAt
}

const ask = async (server, { sample_id: space, conversation, qa }) => {
  const turnAt = await store(server, space, conversation)
  const answers = []
  for (const { question, category, evidence } of qa) {
    // A few labels hold several turns in one string.
    const wanted = [...new Set(evidence.flatMap((label) => label.match(/D\d+:\d+/g) ?? []))]
    if (category > 4 || wanted.length === 0) continue
    const { facts } = JSON.parse(await server.call("bezial_recall", { space, query: question, limit: DEPTHS.at(-1) }))
    const found = facts.map(({ path, line }) => turnAt.get(`${path}:${line}`))
    const shares = DEPTHS.map((k) => wanted.filter((turn) => found.slice(0, k).includes(turn)).length / wanted.length)
    answers.push({ space, category, shares })
  }
  return answers
}

const summary = (answers) => {
  const mean = (index) => answers.reduce((sum, { shares }) => sum + shares[index], 0) / answers.length
  const means = DEPTHS.map((k, index) => [`recall@${k}`, Number(mean(index).toFixed(3))])
  return { questions: answers.length, ...Object.fromEntries(means) }
}

const samples = JSON.parse(readFileSync(data, "utf8"))
const program = [fileURLToPath(new URL("../dist/bin/bezalel.js", import.meta.url)), "memory"]
const root = mkdtempSync(join(tmpdir(), "bezalel-recall-"))
let server
try {
  const env = { PATH: process.env.PATH, BEZIAL_ROOT: root }
  const create = ["key", "create", "--principal", "bench", "--spaces", samples.map(({ sample_id: id }) => id).join()]
  const key = execFileSync(process.execPath, [...program, ...create], { env, encoding: "utf8", stdio: "pipe" }).trim()
  server = await overStdio([process.execPath, ...program], { env: { ...env, BEZIAL_MCP_TOKEN: key } })
  const answers = []
  for (const sample of samples) answers.push(...(await ask(server, sample)))
  const groups = {}
  for (const answer of answers)
    for (const name of ["all", `category ${answer.category}`, answer.space]) {
      groups[name] ??= []
      groups[name].push(answer)
    }
  const names = Object.keys(groups).sort()
  console.table(Object.fromEntries(names.map((name) => [name, summary(groups[name])])))
} finally {
  await server?.stop()
  rmSync(root, { recursive: true, force: true })
}
