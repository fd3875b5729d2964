/** Lists a tree level by level. The folders of a level take turns, so a large one crowds out no other. */
import { setImmediate } from "node:timers/promises"
import { combine, leftOut } from "../../domain/coverage/coverage.ts"
import { toBytes, toText } from "../../domain/search/bytes.ts"
import { readFolder } from "../../platform/quick-reads.ts"
import type { Tree, TreeEntry, TreeQuery } from "../../services/search.ts"
import { isExcluded, isIgnored, type Rule, ruleInside, ruleNamesAmong, unreadIndexes } from "./ignore/rule.ts"
import { asGiven, type Root } from "./root.ts"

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

export const listTree = async (
  root: Root,
  query: TreeQuery,
  isLeftOut: (path: string, isFolder: boolean) => boolean,
  signal: AbortSignal,
): Promise<Tree> => {
  const base = root.real.replace(/\/?$/, "/")
  const top: Node = { name: "", kind: "folder", children: [], cut: false, inside: toBytes(base), rule: root.rule }
  let { limit, room } = query
  let examined = 0
  const ignoredAtTop: Array<string> = []
  const rulesThatIgnored = new Set<Rule>()

  const enter = async (
    folder: Node,
    ruleNames: ReadonlyArray<string>,
  ): Promise<Rule | "linked work tree" | undefined> => {
    if (folder === top || !folder.rule) return folder.rule
    const path = toText(folder.inside).slice(0, -1)
    return ruleInside(folder.rule, { path, excluded: isExcluded(folder.rule, path, true), ruleNames })
  }

  /** Up to `most` entries, folders first: they say more about a project than its files do. */
  const read = async (folder: Node, most: number): Promise<Array<Node>> => {
    const entries = await readFolder(folder.inside)
    const inside = toText(folder.inside)
    const rule = await enter(folder, ruleNamesAmong(entries))
    if (rule === "linked work tree") {
      folder.kind = "ignored"
      return []
    }
    entries.sort((a, b) => Number(b.isDirectory()) - Number(a.isDirectory()) || (a.name < b.name ? -1 : 1))
    const nodes: Array<Node> = []
    for (const entry of entries) {
      if (++examined % ENTRIES_BETWEEN_PAUSES === 0) await setImmediate(undefined, { signal })
      const name = toText(entry.name)
      const isFolder = entry.isDirectory()
      const ignored = rule !== undefined && isIgnored(rule, inside + name, isFolder)
      if (isLeftOut((inside + name).slice(base.length), isFolder)) continue
      if (ignored && name !== ".git") {
        rulesThatIgnored.add(rule)
        if (folder === top) ignoredAtTop.push(asGiven(root, inside + name))
      }
      if (ignored && !isFolder) continue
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
  const passedOver = leftOut("ignored", top.children.length === 0 ? ignoredAtTop : [])
  return { ...top, coverage: combine([passedOver, unreadIndexes(rulesThatIgnored)]) }
}
