/** Lists a tree level by level. The folders of a level take turns, so a large one crowds out no other. */
import { join } from "node:path"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import type { Meter } from "../../domain/budget/budget.ts"
import { combine, leftOut } from "../../domain/coverage/coverage.ts"
import { type BytePath, toBytes, toText } from "../../domain/search/bytes.ts"
import type { FolderEntry } from "../../platform/disk.ts"
import { nextTurn } from "../../services/call.ts"
import type { Tree, TreeEntry, TreeQuery } from "../../services/search.ts"
import { isExcluded, isIgnored, type Rule, ruleInside, ruleNamesAmong, unreadIndexes } from "./ignore/rule.ts"
import { ENTRIES_BETWEEN_PAUSES, FOLDERS_AT_ONCE } from "./listing.ts"
import type { Step } from "./needs.ts"
import { entriesOf } from "./reads.ts"
import { asGiven, type Root } from "./root.ts"

interface Node extends TreeEntry {
  kind: TreeEntry["kind"]
  cut: boolean
  readonly children: Array<Node>
  /** Absolute, with a slash at the end. */
  readonly path: BytePath
  /** The rule that holds where this entry lies. */
  readonly rule: Rule
}

interface Walk {
  readonly query: TreeQuery
  readonly top: Node
  /** Takes an absolute path. */
  readonly isLeftOut: (path: string, isFolder: boolean) => boolean
  readonly meter: Meter
  readonly ignoredAtTop: Array<string>
  readonly rulesThatIgnored: Set<Rule>
  shown: number
  examined: number
}

/** Folders say more about a project than its files do. */
const foldersFirst = (a: FolderEntry, b: FolderEntry): number =>
  Number(b.isDirectory()) - Number(a.isDirectory()) || (a.name < b.name ? -1 : 1)

/** Undefined if the entry is not shown. An ignored one is noted. */
const kindToShow = (walk: Walk, folder: Node, rule: Rule, entry: FolderEntry): Node["kind"] | undefined => {
  const path = toText(folder.path + entry.name)
  const isFolder = entry.isDirectory()
  if (walk.isLeftOut(path, isFolder)) return undefined
  if (!isIgnored(rule, path, isFolder)) {
    if (isFolder) return "folder"
    return entry.isSymbolicLink() ? "link" : "file"
  }
  if (entry.name !== ".git") {
    walk.rulesThatIgnored.add(rule)
    if (folder === walk.top) walk.ignoredAtTop.push(path)
  }
  return isFolder ? "ignored" : undefined
}

/** The entries that could still be shown, and one more. A folder that cannot be entered gets another kind. */
const readChildren = Effect.fnUntraced(function* (walk: Walk, folder: Node): Step<ReadonlyArray<Node>> {
  const entries = yield* Effect.orElseSucceed(entriesOf(folder.path), () => undefined)
  if (!entries) {
    folder.kind = "unreadable"
    return []
  }
  const path = toText(folder.path).slice(0, -1)
  const subfolder = { path, isExcluded: isExcluded(folder.rule, path, true), ruleNames: ruleNamesAmong(entries) }
  const rule = folder === walk.top ? folder.rule : Option.getOrUndefined(yield* ruleInside(folder.rule, subfolder))
  if (!rule) {
    folder.kind = "ignored"
    return []
  }
  const nodes: Array<Node> = []
  for (const entry of entries.sort(foldersFirst)) {
    if (walk.shown + nodes.length > walk.query.limit) break
    if (++walk.examined % ENTRIES_BETWEEN_PAUSES === 0) yield* nextTurn
    const kind = kindToShow(walk, folder, rule, entry)
    if (!kind) continue
    nodes.push({ name: toText(entry.name), kind, children: [], cut: false, path: `${folder.path}${entry.name}/`, rule })
  }
  return nodes
})

interface Candidates {
  readonly folder: Node
  readonly nodes: ReadonlyArray<Node>
}

/** Shows a folder's next entry. False if it has no more, or there is no room. */
const showNext = (walk: Walk, { folder, nodes }: Candidates, level: number): boolean => {
  const next = nodes[folder.children.length]
  if (!next) return false
  folder.cut = walk.shown >= walk.query.limit || !walk.meter.take(walk.query.longestLine(next, level))
  if (folder.cut) return false
  walk.shown++
  folder.children.push(next)
  return true
}

/** `isLeftOut` takes a path from the root. */
export const listTree = Effect.fnUntraced(function* (
  root: Root,
  query: TreeQuery,
  isLeftOut: Walk["isLeftOut"],
): Step<Tree> {
  const base = join(root.real, "/")
  const top: Node = { name: "", kind: "folder", children: [], cut: false, path: toBytes(base), rule: root.rule }
  const walk: Walk = {
    query,
    top,
    isLeftOut: (path, isFolder) => isLeftOut(path.slice(base.length), isFolder),
    meter: query.budget.meter(),
    ignoredAtTop: [],
    rulesThatIgnored: new Set(),
    shown: 0,
    examined: 0,
  }
  const read = (folder: Node) => Effect.map(readChildren(walk, folder), (nodes) => ({ folder, nodes }))
  let folders = [top]
  for (let level = 1; level <= query.depth && folders.length > 0; level++) {
    let waiting = yield* Effect.forEach(folders, read, { concurrency: Math.min(folders.length, FOLDERS_AT_ONCE) })
    while (waiting.length > 0) waiting = waiting.filter((candidates) => showNext(walk, candidates, level))
    folders = folders.flatMap(({ children }) => children.filter(({ kind }) => kind === "folder"))
  }
  const passedOver = top.children.length === 0 ? walk.ignoredAtTop.map((path) => asGiven(root, path)) : []
  return { ...top, coverage: combine([leftOut("ignored", passedOver), unreadIndexes(walk.rulesThatIgnored)]) }
})
