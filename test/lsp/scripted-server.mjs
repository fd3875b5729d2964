// A language server that gives an error for each BAD in a file, and for each `import NAME` whose file lacks EXPORT.
// Its arguments choose its faults.
import { appendFileSync, existsSync, readFileSync } from "node:fs"
import { createMessageConnection } from "vscode-jsonrpc/node"

const has = (fault) => process.argv.includes(fault)
const log = (line) => appendFileSync(process.env.SCRIPT_LOG, `${line}\n`)
const die = () => process.stderr.write("panic: out of cheese\n", () => process.exit(3))
const never = new Promise(() => {})
const connection = createMessageConnection(process.stdin, process.stdout)
const texts = new Map()
const held = []

log(`pid ${process.pid}`)
if (has("stubborn")) {
  process.on("SIGTERM", () => {})
  setInterval(() => {}, 1000)
}
if (has("garbage")) process.stdout.write("usage: server [options]\r\n\r\n")

const find = (text, word) =>
  text.split("\n").flatMap((content, line) => {
    const start = { line, character: content.indexOf(word) }
    return start.character < 0 ? [] : [{ start, end: start }]
  })

const brokenImports = (text) =>
  [...text.matchAll(/import (\S+)/g)].filter(([, name]) => !existsSync(name) || !readFileSync(name).includes("EXPORT"))

const diagnosticsOf = (text) => [
  ...brokenImports(text).map(([line, name]) => ({ range: find(text, line)[0], message: `no export in ${name}` })),
  ...find(text, "BAD").map((range) => ({ range, severity: 1, message: "bad word", source: "script" })),
  ...find(text, "HINT").map((range) => ({ range, severity: 4, message: "a hint" })),
]

const check = ({ uri, version }, text) => {
  texts.set(uri, text)
  log(`text ${text.trim()}`)
  if (text.includes("CRASH")) return die()
  if (!has("pushes")) return
  const push = (diagnostics = diagnosticsOf(text)) =>
    connection.sendNotification("textDocument/publishDiagnostics", {
      uri,
      diagnostics,
      ...(has("unversioned") ? {} : { version }),
    })
  // The push for a slow text comes only when the next text has arrived, by which time it is stale.
  if (text.includes("SLOW")) return held.push(push)
  const stale = held.splice(0)
  for (const late of stale) late()
  if (has("staged")) {
    push([])
    return setTimeout(push, 400)
  }
  setTimeout(push, stale.length > 0 ? 50 : 0)
}

connection.onRequest("initialize", () => {
  if (has("dies")) die()
  if (has("dies") || has("hangs")) return never
  const diagnosticProvider = has("pushes") ? undefined : {}
  const codeActionProvider = has("acts") && { resolveProvider: true }
  const referencesProvider = !has("incapable")
  return { capabilities: { textDocumentSync: 1, referencesProvider, diagnosticProvider, codeActionProvider } }
})
connection.onRequest("textDocument/diagnostic", ({ textDocument: { uri } }) => {
  const text = texts.get(uri)
  // Once the client has answered this, it has also read every earlier answer.
  if (text.includes("SLOW")) connection.sendRequest("workspace/workspaceFolders").then(() => log("stalled"))
  return /SLOW|CRASH/.test(text) ? never : { kind: "full", items: diagnosticsOf(text) }
})
connection.onNotification("initialized", async () => {
  if (has("loading")) connection.sendNotification("$/progress", { token: 1, value: { kind: "begin", title: "Index" } })
  const settings = await connection.sendRequest("workspace/configuration", { items: [{ section: "a.b" }, {}] })
  const unknown = await connection.sendRequest("made/up", {}).catch((error) => error.code)
  log(`answers ${JSON.stringify([settings[0], unknown, process.env.INHERITED])}`)
})
connection.onNotification("textDocument/didOpen", ({ textDocument }) => check(textDocument, textDocument.text))
connection.onNotification("textDocument/didChange", (params) =>
  check(params.textDocument, params.contentChanges[0].text),
)
connection.onRequest("textDocument/references", ({ textDocument: { uri } }) =>
  find(texts.get(uri), "area").map((range) => ({ uri, range })),
)
// The test writes the actions. Resolving one gives its data as its edit, and a command sends its arguments as edits.
connection.onRequest("textDocument/codeAction", () => JSON.parse(readFileSync("actions.txt", "utf8")))
connection.onRequest("codeAction/resolve", (action) => ({ ...action, edit: action.data }))
connection.onRequest("workspace/executeCommand", async (params) => {
  log(`command ${params.command}`)
  for (const edit of params.arguments) await connection.sendRequest("workspace/applyEdit", { edit })
  return null
})
connection.onRequest("shutdown", () => (has("stubborn") ? never : null))
connection.onNotification("exit", () => {
  log("exit")
  process.exit(0)
})
connection.listen()
