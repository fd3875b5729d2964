/** Lists a tree level by level. The folders of a level take turns, so a large one crowds out no other. */
import { join } from "node:path"
import type { PlatformError } from "@effect/platform/Error"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import type { Meter } from "../../domain/budget/budget.ts"
import { combine, leftOut } from "../../domain/coverage/coverage.ts"
import { type BytePath, toBytes, toText } from "../../domain/search/bytes.ts"
import { Disk, type FolderEntry } from "../../platform/disk.ts"
import { nextTurn } from "../../services/call.ts"
import type { Tree, TreeEntry, TreeQuery } from "../../services/search.ts"
import { isExcluded, isIgnored, type Rule, ruleInside, ruleNamesAmong, unreadIndexes } from "./ignore/rule.ts"
import type { Step } from "./needs.ts"
import { asGiven, type Root } from "./root.ts"
import { ENTRIES_BETWEEN_PAUSES, visitFolders } from "./walk.ts"

interface Node extends TreeEntry {
  kind: TreeEntry["kind"]
  cut: boolean
  readonly children: Array<Node>
  /** The entries that were read. They become children for as long as there is room. */
  readonly candidates: Array<Node>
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

const kindOf = (entry: FolderEntry): Node["kind"] => {
  if (entry.isDirectory()) return "folder"
  return entry.isSymbolicLink() ? "link" : "file"
}

const makeNode = (name: string, kind: Node["kind"], path: BytePath, rule: Rule): Node => ({
  name,
  kind,
  path,
  rule,
  children: [],
  candidates: [],
  cut: false,
})

/** Finds the entries that could still be shown, and one more. */
function* readFolder(walk: Walk, folder: Node): Step<void, PlatformError> {
  const entries = yield* (yield* Disk).entries(folder.path)
  const inside = toText(folder.path)
  const path = inside.slice(0, -1)
  const subfolder = { path, isExcluded: isExcluded(folder.rule, path, true), ruleNames: ruleNamesAmong(entries) }
  const rule = folder === walk.top ? folder.rule : Option.getOrUndefined(yield* ruleInside(folder.rule, subfolder))
  if (!rule) {
    folder.kind = "ignored"
    return
  }
  for (const entry of entries.sort(foldersFirst)) {
    if (walk.shown + folder.candidates.length > walk.query.limit) break
    if (++walk.examined % ENTRIES_BETWEEN_PAUSES === 0) yield* nextTurn
    const name = toText(entry.name)
    const kind = kindOf(entry)
    const entryPath = inside + name
    if (walk.isLeftOut(entryPath, kind === "folder")) continue
    const ignored = isIgnored(rule, entryPath, kind === "folder")
    if (ignored && name !== ".git") {
      walk.rulesThatIgnored.add(rule)
      if (folder === walk.top) walk.ignoredAtTop.push(entryPath)
    }
    if (ignored && kind !== "folder") continue
    folder.candidates.push(makeNode(name, ignored ? "ignored" : kind, `${folder.path}${entry.name}/`, rule))
  }
}

/** Shows a folder's next entry. False if it has no more, or there is no room. */
const showNext = (walk: Walk, folder: Node, level: number): boolean => {
  const next = folder.candidates[folder.children.length]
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
  const top = makeNode("", "folder", toBytes(base), root.rule)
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
  const markUnreadable = (folder: Node): void => {
    folder.kind = "unreadable"
  }
  let folders = [top]
  for (let level = 1; level <= query.depth && folders.length > 0; level++) {
    yield* visitFolders(root.real, folders, (folder) => readFolder(walk, folder), markUnreadable)
    let waiting = folders
    while (waiting.length > 0) waiting = waiting.filter((folder) => showNext(walk, folder, level))
    folders = folders.flatMap(({ children }) => children.filter(({ kind }) => kind === "folder"))
  }
  const passedOver = top.children.length === 0 ? walk.ignoredAtTop.map((path) => asGiven(root, path)) : []
  return { ...top, coverage: combine([leftOut("ignored", passedOver), unreadIndexes(walk.rulesThatIgnored)]) }
})
