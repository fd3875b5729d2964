// Runs the built server with its workspace and its data folder on one small disk, fills that, and prints some results.
import { spawn } from "node:child_process"
import * as fs from "node:fs"
import { createInterface } from "node:readline"

const [disk] = process.argv.slice(2)
fs.mkdirSync(`${disk}/ws/tree/sub`, { recursive: true })
fs.writeFileSync(`${disk}/ws/a`, "old")
const args = ["dist/bin/bezalel.js", "--stdio", "--workdir", `${disk}/ws`, "--data-dir", `${disk}/data`]
const server = spawn(process.execPath, args, { stdio: ["pipe", "pipe", "inherit"] })
const answers = createInterface(server.stdout)[Symbol.asyncIterator]()
const ask = async (method, params) => {
  server.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", id: 1, method, params })}\n`)
  return JSON.parse((await answers.next()).value).result
}
const call = async (name, given) => {
  const { content } = await ask("tools/call", { name, arguments: given })
  console.log(content[0].text.split("\n")[0])
}

await ask("initialize", { protocolVersion: "2025-06-18", capabilities: {}, clientInfo: { name: "test", version: "1" } })
try {
  fs.writeFileSync(`${disk}/ws/filler`, Buffer.alloc(4 * 2 ** 20))
} catch (error) {
  if (error.code !== "ENOSPC") throw error
}
await call("write", { file_path: "a", content: "new" })
await call("delete", { file_path: "tree", recursive: true })
await call("delete", { file_path: "filler" })
await call("write", { file_path: "a", content: "new" })
console.log(fs.readdirSync(`${disk}/ws`).join())
server.stdin.end()
