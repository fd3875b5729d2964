/** Lists a tree level by level. The folders of a level take turns, so a large one crowds out no other. */
import { join } from "node:path"
import type { PlatformError } from "@effect/platform/Error"
import { combine, leftOut } from "../../domain/coverage/coverage.ts"
import { type BytePath, toBytes, toText } from "../../domain/search/bytes.ts"
import type { Work } from "../../domain/text/work.ts"
import { Disk, type FolderEntry } from "../../platform/disk.ts"
import { runWork } from "../../services/run-work.ts"
import type { Tree, TreeEntry, TreeQuery } from "../../services/search.ts"
import { isExcluded, isIgnored, type Rule, ruleInside, ruleNamesAmong, unreadIndexes } from "./ignore/rule.ts"
import type { Step } from "./needs.ts"
import { asGiven, type Root } from "./root.ts"
import { kindOf, visitFolders } from "./walk.ts"

interface Node extends TreeEntry {
  kind: TreeEntry["kind"]
  cut: boolean
  readonly children: Array<Node>
  /** Absolute, with a slash at the end. */
  readonly path: BytePath
  /** The rule that holds where this entry lies and, once it is read, inside it. */
  rule: Rule
  /** The entries that wait for their turn, last first. Most of a large folder's are never judged. */
  waiting?: Array<FolderEntry> | undefined
}

/** Folders say more about a project than its files do. */
const foldersFirst = (a: FolderEntry, b: FolderEntry): number =>
  Number(b.isDirectory()) - Number(a.isDirectory()) || (a.name < b.name ? -1 : 1)

const markUnreadable = (folder: Node): void => {
  folder.kind = "unreadable"
}

/** `isLeftOut` takes a path from the root. */
export function* listTree(
  root: Root,
  query: TreeQuery,
  isLeftOut: (path: string, isFolder: boolean) => boolean,
): Step<Tree> {
  const disk = yield* Disk
  const base = join(root.real, "/")
  const top: Node = { name: "", kind: "folder", path: toBytes(base), rule: root.rule, children: [], cut: false }
  const meter = query.budget.meter()
  const ignoredAtTop: Array<string> = []
  const rulesThatIgnored = new Set<Rule>()
  let shown = 0

  function* read(folder: Node): Step<void, PlatformError> {
    const entries = yield* disk.entries(folder.path)
    const path = toText(folder.path).slice(0, -1)
    const rule =
      folder === top
        ? top.rule
        : yield* ruleInside(folder.rule, path, isExcluded(folder.rule, path, true), ruleNamesAmong(entries))
    if (rule) {
      folder.rule = rule
      folder.waiting = entries.sort(foldersFirst).reverse()
    } else folder.kind = "ignored"
  }

  /** Undefined if the entry is not to be shown. */
  const judge = (folder: Node, entry: FolderEntry): Node | undefined => {
    const { rule } = folder
    const name = toText(entry.name)
    const path = toText(folder.path) + name
    const kind = kindOf(entry) ?? "file"
    if (isLeftOut(path.slice(base.length), kind === "folder")) return undefined
    const ignored = isIgnored(rule, path, kind === "folder")
    if (ignored && name !== ".git") {
      rulesThatIgnored.add(rule)
      if (folder === top) ignoredAtTop.push(path)
    }
    if (ignored && kind !== "folder") return undefined
    return {
      name,
      kind: ignored ? "ignored" : kind,
      path: `${folder.path}${entry.name}/`,
      rule,
      children: [],
      cut: false,
    }
  }

  function* showLevel(folders: ReadonlyArray<Node>, level: number): Work<void> {
    const turns = [...folders]
    for (const folder of turns) {
      let next: Node | undefined
      while (!next && folder.waiting?.length) {
        next = judge(folder, folder.waiting.pop() as FolderEntry)
        // The entries that are shown are few, but any number may be left out.
        if (!next) yield
      }
      folder.cut = next !== undefined && (shown >= query.limit || !meter.take(query.longestLine(next, level)))
      if (next && !folder.cut) {
        shown++
        folder.children.push(next)
        turns.push(folder)
      } else folder.waiting = undefined
    }
  }

  let folders = [top]
  for (let level = 1; level <= query.depth && folders.length > 0; level++) {
    yield* visitFolders(root.real, folders, read, markUnreadable)
    yield* runWork(showLevel(folders, level))
    folders = folders.flatMap(({ children }) => children.filter(({ kind }) => kind === "folder"))
  }
  const passedOver = top.children.length === 0 ? ignoredAtTop.map((path) => asGiven(root, path)) : []
  return { ...top, coverage: combine([leftOut("ignored", passedOver), unreadIndexes(rulesThatIgnored)]) }
}
