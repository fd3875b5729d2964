/** Each run sends keyed calls of every kind at once, kills the server at a random point, and repeats them on the next. */
import * as fs from "node:fs"
import { join } from "node:path"
import { setTimeout as sleep } from "node:timers/promises"
import { isDeepStrictEqual } from "node:util"
import * as fc from "effect/FastCheck"
import { expect, it } from "vitest"
import { writeFiles } from "../../src/platform/temp-folder.ts"
import { sandbox } from "../support/server.ts"
import { canMount, serverIn, smallDisk } from "./servers.ts"

const IS_THOROUGH = process.env.TEST_THOROUGH === "1"

type Tree = Record<string, string>

/** A folder is listed as "/". */
const treeOf = (folder: string): Tree =>
  Object.fromEntries(
    fs.readdirSync(folder, { recursive: true }).map((name) => {
      const path = join(folder, name)
      return [name, fs.statSync(path).isDirectory() ? "/" : fs.readFileSync(path, "utf8")]
    }),
  )

const files = (count: number, prefix: string, text: string): Tree =>
  Object.fromEntries(Array.from({ length: count }, (_, i) => [`${prefix}${i}`, text]))

const patch = (parts: string[]) => ({ patch: `*** Begin Patch\n${parts.join("\n")}\n*** End Patch` })

/** Each works in a folder of its own. A second run would change the files again, or fail. */
const KINDS = {
  command: (at: string) => ({
    call: ["bash", { command: `echo x >> ${at}/log; echo $RANDOM$$` }],
    before: { log: "" },
    after: { log: "x\n" },
  }),
  edit: (at: string) => ({
    call: ["edit", { file_path: `${at}/a`, old_string: "END", new_string: "x\nEND" }],
    before: { a: "END\n" },
    after: { a: "x\nEND\n" },
  }),
  patch: (at: string) => ({
    call: [
      "apply_patch",
      patch(Object.keys(files(20, `${at}/f`, "")).map((f) => `*** Update File: ${f}\n@@\n+x\n END`)),
    ],
    before: files(20, "f", "END\n"),
    after: files(20, "f", "x\nEND\n"),
  }),
  move: (at: string) => ({
    call: [
      "apply_patch",
      patch([
        `*** Update File: ${at}/a\n*** Move to: ${at}/new/b\n@@\n+x\n END`,
        `*** Delete File: ${at}/c`,
        `*** Add File: ${at}/new/deep/d\n+d`,
      ]),
    ],
    before: { a: "END\n", c: "c\n" },
    after: { new: "/", "new/b": "x\nEND\n", "new/deep": "/", "new/deep/d": "d\n" },
  }),
  delete: (at: string) => ({
    call: ["delete", { file_path: `${at}/old`, recursive: true }],
    before: { old: "/", ...files(5, "old/f", "f\n") },
    after: {},
  }),
}

/** Takes back a command that the server has just run. Undefined if a full disk kept that from being recorded. */
const prepareUndo = async (server, root: string, at: string) => {
  const after = files(5, "f", "kept\n")
  writeFiles(join(root, at), after)
  await server.call("bash", { command: `cd ${at}; rm f0; echo lost | tee f1 f2 f3 f4 new` })
  const step = (await server.call("changes", { path: at })).match(/^Step (\d+).*bash/m)?.[1]
  return step && { at, kind: "undo", call: ["undo", { step, path: at }], before: treeOf(join(root, at)), after }
}

const prepareCall = (kind: string, root: string, at: string) => {
  const made = KINDS[kind](at)
  writeFiles(join(root, at), Object.fromEntries(Object.entries(made.before).filter(([, text]) => text !== "/")))
  return { at, kind, ...made }
}

/** Counting changes on the disk puts the kill inside the calls on a fast machine and on a loaded one. */
const afterEvents = (folders: string[], count: number, orElse: Promise<unknown>) => {
  const watchers: fs.FSWatcher[] = []
  let seen = 0
  const reached = new Promise<void>((resolve) => {
    if (count === 0) resolve()
    for (const folder of folders) watchers.push(fs.watch(folder, () => ++seen >= count && resolve()))
  })
  return Promise.race([reached, orElse]).finally(() => watchers.map((watcher) => watcher.close()))
}

const run = fc.record({
  kinds: fc.shuffledSubarray(Object.keys(KINDS), { minLength: 3 }),
  events: fc.oneof(fc.nat(8), fc.nat(120)),
  thenMs: fc.oneof(fc.constant(0), fc.nat(6)),
  killsRecovery: fc.nat(9).map((draw) => draw === 0),
})

const killAndRepeat = async (seed: number, numRuns: number, isFull: boolean, tally: Record<string, number>) => {
  const box = sandbox()
  const disk = isFull ? await smallDisk(box, 4) : undefined
  const start = () => serverIn(box, disk?.enter)
  const count = (what: string) => (tally[what] = (tally[what] ?? 0) + 1)
  const finalTrees = new Map<string, Tree[]>()
  let server = await start()

  for (const [i, { kinds, events, thenMs, killsRecovery }] of fc.sample(fc.noBias(run), { seed, numRuns }).entries()) {
    const undo = await prepareUndo(server, box.dir, `${i}-undo`)
    const calls = [...kinds.map((kind) => prepareCall(kind, box.dir, `${i}-${kind}`)), ...(undo ? [undo] : [])]
    const send = ({ at, call: [name, args] }) => server.call(name, args, at)
    disk?.fill()
    const answers = Promise.all(calls.map((each) => send(each).catch(() => undefined)))
    const folders = calls.map(({ at }) => join(box.dir, at))
    await afterEvents(folders, events, answers)
    if (thenMs > 0) await sleep(thenMs)
    await server.stop("SIGKILL")
    const firstAnswers = await answers
    disk?.fill()

    if (killsRecovery) {
      const starting = start()
      starting.catch(() => {})
      const repeats = starting.then((next) => {
        server = next
        return Promise.allSettled(calls.map(send))
      })
      await afterEvents(folders, 1 + thenMs, repeats)
      await (await starting).stop("SIGKILL")
      await repeats
    }
    server = await start()
    await server.call("ls")
    const partlyDeleted = new Map<string, Tree>()
    for (const { at, kind, before, after } of calls) {
      const tree = treeOf(join(box.dir, at))
      // A full disk must not block a delete, which then has no record. Its repeat must not claim that it is whole.
      if (isFull && kind === "delete" && tree.old && !isDeepStrictEqual(tree, before)) {
        expect(before, `seed ${seed}, ${at}`).toMatchObject(tree)
        partlyDeleted.set(at, tree)
        count("partly deleted")
      } else expect([before, after], `seed ${seed}, ${at}`).toContainEqual(tree)
    }

    const repeats = await Promise.all(calls.map(send))
    for (const [n, { at, kind, before, after }] of calls.entries()) {
      const [first, repeat] = [firstAnswers[n], repeats[n]!]
      const where = `seed ${seed}, ${at}: ${repeat}`
      const isCutOff = /^Error: the server stopped/.test(repeat)
      const isLost = isFull && /no longer stored/.test(repeat)
      // On a full disk, a change that cannot be recorded is refused, and old steps are dropped.
      const isRefused = isFull && /^Error: (.*no space|there is no step)/is.test(repeat)
      if (first !== undefined && !isLost) expect(repeat, where).toBe(first)
      // With room for the journal, the fate of a change to files is always known.
      if (isCutOff && !isFull) expect(kind, where).toBe("command")
      if (!isCutOff && !isLost && !isRefused) expect(repeat, where).not.toMatch(/^Error/)
      if (partlyDeleted.has(at)) expect(isCutOff, where).toBe(true)
      const allowed = isCutOff || isLost ? [partlyDeleted.get(at) ?? before, after] : [isRefused ? before : after]
      const tree = treeOf(join(box.dir, at))
      expect(allowed, where).toContainEqual(tree)
      finalTrees.set(at, kind === "command" ? allowed : [tree])
      if (first !== undefined) count("answered before the kill")
      else if (isCutOff) count(`cut off, ${isDeepStrictEqual(tree, after) ? "with" : "without"} effect`)
      else count(/had been made/.test(repeat) ? "made, with no result stored" : "stored, or run at the repeat")
      if (isLost || isRefused) count(isLost ? "result lost" : "refused")
      if (kind === "undo") count("undo")
    }
  }

  await server.stop("SIGTERM")
  for (const [at, allowed] of finalTrees) expect(allowed, at).toContainEqual(treeOf(join(box.dir, at)))
  expect(fs.readdirSync(box.dir).filter((name) => !/^\d+-[a-z]+$/.test(name))).toEqual([])
}

it.for([
  { disk: "a data folder with room", isFull: false, runs: IS_THOROUGH ? 200 : 6 },
  { disk: "a full data folder", isFull: true, runs: IS_THOROUGH ? 80 : 4 },
])("leaves nothing half made, run twice or behind, with $disk", { timeout: 900_000 }, async (each, { skip }) => {
  skip(each.isFull && !canMount)
  const seeds = IS_THOROUGH ? [1, 2, 3, 4, 5, 6, 7, 8] : [1]
  const tally: Record<string, number> = {}
  await Promise.all(seeds.map((seed) => killAndRepeat(seed, each.runs / seeds.length, each.isFull, tally)))
  if (IS_THOROUGH) console.log(each.disk, tally)
  if (!each.isFull) expect(tally.undo).toBe(each.runs)
})
