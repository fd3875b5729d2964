/** Lists a tree level by level. The folders of a level take turns, so a large one crowds out no other. */
import { type Dirent, readdirSync } from "node:fs"
import { readdir } from "node:fs/promises"
import { setImmediate } from "node:timers/promises"
import type { TreeEntry, TreeQuery } from "../../services/search.ts"
import { inlineOr } from "../inline-io.ts"
import { toBytes, toText } from "./bytes.ts"
import { isIgnored, type Rule, ruleInside } from "./ignore.ts"
import type { Root } from "./root.ts"

const FOLDERS_AT_ONCE = 16
const ENTRIES_BETWEEN_PAUSES = 512

interface Node extends TreeEntry {
  kind: TreeEntry["kind"]
  cut: boolean
  readonly children: Array<Node>
  /** Absolute, in bytes, with a slash at the end. */
  readonly inside: string
  /** The rule that holds where this entry lies. */
  readonly rule: Rule | undefined
}

const entriesOf = (folder: string): Promise<Array<Dirent>> => {
  const path = Buffer.from(folder, "latin1")
  const options = { withFileTypes: true, encoding: "latin1" } as const
  return inlineOr(
    toText(folder),
    () => readdirSync(path, options),
    () => readdir(path, options),
  )
}

export const listTree = async (
  root: Root,
  query: TreeQuery,
  isLeftOut: (path: string, isFolder: boolean) => boolean,
  signal: AbortSignal,
): Promise<TreeEntry> => {
  const base = root.real.replace(/\/?$/, "/")
  const top: Node = { name: "", kind: "folder", children: [], cut: false, inside: toBytes(base), rule: root.rule }
  let { limit, room } = query
  let examined = 0

  /** Up to `most` entries, folders first: they say more about a project than its files do. */
  const read = async (folder: Node, most: number): Promise<Array<Node>> => {
    const entries = await entriesOf(folder.inside)
    const inside = toText(folder.inside)
    const has = (name: string): boolean => entries.some((entry) => entry.name === name)
    const rule = folder === top ? root.rule : folder.rule && (await ruleInside(folder.rule, inside, has))
    entries.sort((a, b) => Number(b.isDirectory()) - Number(a.isDirectory()) || (a.name < b.name ? -1 : 1))
    const nodes: Array<Node> = []
    for (const entry of entries) {
      if (++examined % ENTRIES_BETWEEN_PAUSES === 0) await setImmediate(undefined, { signal })
      const name = toText(entry.name)
      const isFolder = entry.isDirectory()
      const ignored = rule !== undefined && isIgnored(rule.files, inside + name, isFolder)
      if ((ignored && !isFolder) || isLeftOut((inside + name).slice(base.length), isFolder)) continue
      const kind = ignored ? "ignored" : isFolder ? "folder" : entry.isSymbolicLink() ? "link" : "file"
      if (nodes.push({ name, kind, children: [], cut: false, inside: `${folder.inside}${entry.name}/`, rule }) >= most)
        break
    }
    return nodes
  }

  let folders = [top]
  for (let level = 1; level <= query.depth && folders.length > 0; level++) {
    const lists: Array<{ readonly folder: Node; readonly entries: Array<Node> }> = []
    for (let at = 0; at < folders.length; at += FOLDERS_AT_ONCE) {
      signal.throwIfAborted()
      const batch = folders.slice(at, at + FOLDERS_AT_ONCE).map(async (folder) => ({
        folder,
        entries: await read(folder, limit + 1).catch(() => {
          folder.kind = "unreadable"
          return []
        }),
      }))
      lists.push(...(await Promise.all(batch)))
    }
    for (let turn = 0, waiting = lists; waiting.length > 0; turn++) {
      waiting = waiting.filter(({ folder, entries }) => {
        const entry = entries[turn]
        if (!entry) return false
        const cost = query.cost(entry, level)
        folder.cut = limit === 0 || cost > room
        if (folder.cut) return false
        limit--
        room -= cost
        folder.children.push(entry)
        return true
      })
    }
    folders = folders.flatMap(({ children }) => children.filter(({ kind }) => kind === "folder"))
  }
  return top
}
