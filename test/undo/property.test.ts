import { expect, test } from "vitest"
import { tempFolder, treeOf, withUndo } from "./support.ts"

const SEEDS = process.env.TEST_THOROUGH ? 150 : 4
const CALLS = 30

const seeded = (seed: number) => {
  let state = seed * 0x9e3779b1
  return (count: number) => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0
    return Math.floor((state / 2 ** 32) * count)
  }
}

/** Few names, so that a path is in turn a file, a folder and a link. */
const randomCall = (random: (count: number) => number): [string, Record<string, unknown>] => {
  const pick = <A>(items: ReadonlyArray<A>) => items[random(items.length)] as A
  const path = () => Array.from({ length: 1 + random(3) }, () => pick(["a", "b", ".cache", "é d"])).join("/")
  const [one, two, text] = [path(), path(), `line ${random(5)}${pick(["\n", "\r\n", ""])}`]
  const sh = (command: string): [string, Record<string, unknown>] => ["bash", { command }]
  // A link leads only downwards, so that no call leaves the workspace.
  return pick([
    ["write", { file_path: one, content: text }],
    ["write", { file_path: one, content: text.repeat(2) }],
    ["edit", { file_path: one, old_string: "line", new_string: "line line", replace_all: true }],
    ["delete", { file_path: one, recursive: true }],
    [
      "apply_patch",
      { patch: `*** Begin Patch\n*** Add File: ${one}\n+new\n*** Add File: ${two}x\n+new\n*** End Patch` },
    ],
    sh(`mkdir -p '${one}'`),
    sh(`mkdir -p '${one}' && printf '\\0\\377${random(9)}' > '${one}/a'`),
    sh(`echo ${random(9)} >> '${one}'`),
    sh(`rm -rf '${one}'`),
    sh(`rm -rf '${one}'; mkdir -p '${one}/b'; echo again > '${one}/b/a'`),
    sh(`rm -rf '${one}'; echo file > '${one}'`),
    sh(`rm -rf '${one}'; ln -s '${two}' '${one}'`),
    sh(`mv -T '${one}' '${two}'`),
    sh(`mv '${one}' moved && mv '${two}' '${one}'; mv -T moved '${two}'`),
    sh(`cp -a '${one}' '${two}'`),
    sh(`ln '${one}' '${two}'; echo linked >> '${two}'`),
    sh(`chmod ${pick(["700", "755", "2775"])} '${one}'`),
    sh("find . -type f -exec sed -i s/line/LINE/ {} +"),
  ])
}

test.each(Array.from({ length: SEEDS }, (_, seed) => seed + 1))(
  "undo to any step gives exactly the earlier tree, also after restarts (seed %i)",
  async (seed) => {
    const random = seeded(seed)
    const settings = { workdir: tempFolder(), dataDir: tempFolder() }
    let s = await withUndo({ settings, files: { "a/b/a": "line 1\r\n", "a/a": "", b: "line 2" } })
    const treeBefore = new Map<number, object>()
    const log: Array<string> = []
    let latest = 0

    const run = async (name: string, args: Record<string, unknown>) => {
      const before = treeOf(settings.workdir)
      const { text } = await s.call(name, args)
      log.push(`${name} ${JSON.stringify(args)}: ${text}`)
      const isChanged = JSON.stringify(before) !== JSON.stringify(s.tree())
      if (isChanged) treeBefore.set(++latest, before)
      expect(await s.latest(), log.join("\n")).toBe(latest)
    }
    const undoToAnyStep = async () => {
      const step = 1 + random(latest)
      await run("undo", { step })
      expect(s.tree(), log.join("\n")).toEqual(treeBefore.get(step))
    }

    for (let call = 0; call < CALLS; call++) {
      await run(...randomCall(random))
      if (latest > 0 && random(6) === 0) await undoToAnyStep()
      if (random(15) > 0) continue
      await s.close()
      s = await withUndo({ settings })
    }
    for (let times = 0; times < 5; times++) await undoToAnyStep()
  },
)
