/**
 * Walks the folders of a search to learn what ripgrep's own walk gets wrong or keeps quiet about. Ripgrep knows nothing
 * of tracked files or linked work trees, and does not say what it passed over.
 */
import { join } from "node:path"
import type { PlatformError } from "@effect/platform/Error"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import { type Coverage, combine, leftOut } from "../../domain/coverage/coverage.ts"
import { reasonOf } from "../../domain/errors/errno.ts"
import { type BytePath, byPath, toBytes, toText } from "../../domain/search/bytes.ts"
import { Disk } from "../../platform/disk.ts"
import { isEmptied } from "./ignore/files.ts"
import { isTracked, type Rule, ruleAt, ruleInside, unreadIndexes } from "./ignore/rule.ts"
import {
  cachedListing,
  type Entry,
  LARGE_BYTES,
  type ListingSources,
  listFolder,
  mayBeLargeBinary,
  openFolder,
} from "./listing.ts"
import { SearchCache, type Step } from "./needs.ts"
import type { SearchPlan } from "./plan.ts"
import { isBinaryFile, readablePath } from "./reads.ts"
import { visitFolders } from "./walk.ts"

/** What ripgrep must be told. All paths start with the root's real path. */
export interface Corrections {
  /** Files to search that ripgrep's walk passes over: tracked ones, and those that the glob spells out. In order. */
  readonly extraFiles: ReadonlyArray<BytePath>
  /** To leave out: linked work trees, large binary files, and the folders and large files that are not selected. */
  readonly exclusions: ReadonlyArray<BytePath>
}

export interface Survey extends Corrections {
  /** What was passed over, although it might have matched. A folder's path ends in a slash. */
  readonly ignored: ReadonlyArray<BytePath>
  readonly links: ReadonlyArray<BytePath>
  readonly largeBinaries: ReadonlyArray<BytePath>
  readonly fileCount: number
  /** What could not be read, and ripgrep will not report. */
  readonly coverage: Coverage
}

interface Folder {
  /** From the root. Empty, or it ends in a slash. */
  readonly relative: BytePath
  /** Ends in a slash. It differs from the root and `relative` below a link. */
  readonly real: BytePath
  /** The rule that holds where the folder lies, or inside it if `isStart`. */
  readonly rule: Rule
  /** It is the root, or it is searched as if it were. */
  readonly isStart: boolean
  readonly isExcluded: boolean
  /** Ripgrep's walk does not come here. */
  readonly isExtra: boolean
  /** The links that were followed on the way. None is followed twice, so a loop ends. */
  readonly followed: ReadonlyArray<BytePath>
}

class Surveyor {
  private readonly extraFiles: Array<BytePath> = []
  private readonly workTrees: Array<BytePath> = []
  private readonly unselected: Array<BytePath> = []
  private readonly largeBinaries: Array<BytePath> = []
  private readonly ignored: Array<BytePath> = []
  private readonly links: Array<BytePath> = []
  private readonly unreadable: Array<Coverage> = []
  private readonly rulesThatIgnored = new Set<Rule>()
  private fileCount = 0
  private readonly nextLevel: Array<Folder> = []
  /** The folders that the glob spells out. Each is searched as if it had been given as the path. */
  private readonly newStarts: Array<Folder> = []
  private readonly base: BytePath
  private readonly sources: ListingSources
  private readonly plan: SearchPlan
  private readonly isNeeded: (folder: BytePath) => boolean

  constructor(sources: ListingSources, plan: SearchPlan, isNeeded: (folder: BytePath) => boolean) {
    this.base = toBytes(join(plan.root.real, "/"))
    this.sources = sources
    this.plan = plan
    this.isNeeded = isNeeded
  }

  *run(): Step<Survey> {
    const { rule } = this.plan.root
    const flags = { isStart: true, isExcluded: false, isExtra: false }
    this.nextLevel.push({ relative: "", real: this.base, rule, ...flags, followed: [] })
    while (this.nextLevel.length > 0) {
      yield* visitFolders(
        this.plan.root.real,
        this.nextLevel.splice(0),
        (folder) => this.visit(folder),
        // Ripgrep reports the folders on its own way.
        (folder, error) => folder.isExtra && this.noteUnreadable(folder, error),
      )
      for (const folder of this.newStarts.splice(0)) yield* this.startAt(folder)
    }
    return {
      extraFiles: this.extraFiles.sort(byPath),
      // The first ones are sure to fit ripgrep's arguments, where they are stronger than any ignore file.
      exclusions: [...this.workTrees.sort(), ...this.largeBinaries.sort(), ...this.unselected.sort()],
      largeBinaries: this.largeBinaries,
      ignored: this.ignored,
      links: this.links,
      fileCount: this.fileCount,
      coverage: combine([...this.unreadable, unreadIndexes(this.rulesThatIgnored)]),
    }
  }

  private *visit(folder: Folder): Step<void, PlatformError> {
    if (!this.isNeeded(this.base + folder.relative)) return
    const opened = yield* openFolder(this.sources, folder.real)
    const { ruleNames } = opened
    let { rule } = folder
    if (!folder.isStart && (folder.isExcluded || ruleNames.length > 0)) {
      const path = toText(folder.real.slice(0, -1))
      const inside = yield* ruleInside(rule, { path, isExcluded: folder.isExcluded, ruleNames })
      if (Option.isNone(inside)) return yield* this.considerWorkTree(folder)
      rule = inside.value
    }

    const needsSizes = this.plan.match !== undefined && !folder.isExtra
    const wanted = { largeFiles: needsSizes, allFiles: folder.isExtra }
    const listing = cachedListing(opened, rule, wanted) ?? (yield* listFolder(this.sources, opened, rule, wanted))
    const { entries, fileCount, large = [] } = listing
    // A folder that a wildcard empties counts as ignored, so a glob may spell it out.
    const mayRestart = !folder.isStart && entries.some(({ isExcluded }) => isExcluded) && this.isSpelledOut(folder)
    if (mayRestart && (yield* isEmptied(rule.files, toText(folder.real)))) return yield* this.startAt(folder)

    this.fileCount += fileCount
    const parent = rule === folder.rule ? folder : { ...folder, rule }
    for (const entry of entries) {
      if (entry.kind === "folder") this.considerFolder(parent, entry)
      else if (entry.kind === "link") yield* this.considerLink(parent, entry)
      else yield* this.considerFile(parent, entry)
    }
    for (const name of needsSizes ? large : []) {
      const relative = folder.relative + name
      if (this.plan.selection.matches(toText(relative))) yield* this.skipIfBinary(relative)
      else this.unselected.push(this.base + relative)
    }
  }

  private *considerWorkTree(folder: Folder): Step<void> {
    if (this.isSpelledOut(folder)) return yield* this.startAt(folder)
    this.workTrees.push(this.base + folder.relative)
    this.ignored.push(this.base + folder.relative)
  }

  private *considerFile(parent: Folder, entry: Entry): Step<void> {
    const relative = parent.relative + entry.name
    const { matches, spellsFile } = this.plan.selection
    if (!matches(toText(relative))) return
    if (spellsFile(toText(relative)) || !this.skipIfIgnored(parent, entry)) yield* this.addFile(relative)
  }

  private considerFolder(parent: Folder, entry: Entry): void {
    const { name, isExcluded } = entry
    const relative = `${parent.relative}${name}/`
    const isExtra = parent.isExtra || isExcluded
    if (!this.plan.selection.leadsInto(toText(relative))) {
      if (!isExtra) this.unselected.push(this.base + relative)
      return
    }
    const { real, rule, followed } = parent
    const folder = { relative, real: `${real}${name}/`, rule, isStart: false, isExcluded, isExtra, followed }
    if (isExcluded && this.isSpelledOut(folder)) this.newStarts.push(folder)
    else if (!this.skipIfIgnored(parent, entry)) this.nextLevel.push(folder)
  }

  private *considerLink(parent: Folder, entry: Entry): Step<void> {
    const relative = parent.relative + entry.name
    const text = toText(relative)
    const link = parent.real + entry.name
    const { matches, leadsInto, spellsFile, spellsFolder } = this.plan.selection
    if (!matches(text) && !leadsInto(`${text}/`)) return
    const target = yield* this.sources.disk.status(link)
    const isFolder = target?.isDirectory() === true
    // Any link can be listed, but only a file has text.
    const canBeResult = this.plan.match === undefined || target?.isFile() === true

    if (canBeResult && spellsFile(text)) return yield* this.addFile(relative)
    if (isFolder && spellsFolder(`${text}/`) && !parent.followed.includes(link)) {
      const followed = [...parent.followed, link]
      return yield* this.startAt({ ...parent, relative: `${relative}/`, real: link, followed })
    }
    const mightMatch = (canBeResult && matches(text)) || (isFolder && leadsInto(`${text}/`))
    if (mightMatch && !this.skipIfIgnored(parent, entry)) this.links.push(this.base + relative)
  }

  private isSpelledOut({ relative }: Folder): boolean {
    return this.plan.selection.spellsFolder(toText(relative))
  }

  private *startAt(folder: Folder): Step<void> {
    const real = yield* Effect.either(readablePath(toText(folder.real)))
    if (real._tag === "Left") return this.noteUnreadable(folder, real.left)
    const rule = folder.rule.excluded === "nothing" ? folder.rule : yield* ruleAt(real.right)
    this.nextLevel.push({ ...folder, real: toBytes(join(real.right, "/")), rule, isStart: true, isExtra: true })
  }

  private *addFile(relative: BytePath): Step<void> {
    const status =
      this.plan.match && mayBeLargeBinary(relative) ? yield* this.sources.disk.status(this.base + relative) : undefined
    const isSkipped = status && status.size >= LARGE_BYTES && (yield* this.skipIfBinary(relative))
    if (!isSkipped) this.extraFiles.push(this.base + relative)
  }

  /** True if the file is binary. It is then noted. */
  private *skipIfBinary(relative: BytePath): Step<boolean> {
    const isBinary = yield* isBinaryFile(this.base + relative, this.plan.match?.encoding)
    if (isBinary) this.largeBinaries.push(this.base + relative)
    return isBinary
  }

  /** True if the entry is ignored. It is then noted. */
  private skipIfIgnored({ relative, real, rule }: Folder, { name, kind, isExcluded }: Entry): boolean {
    if (!isExcluded || isTracked(rule, toText(real + name), kind === "folder")) return false
    // Every repository has one, and no caller means it.
    if (name === ".git") return true
    this.ignored.push(this.base + relative + name + (kind === "folder" ? "/" : ""))
    this.rulesThatIgnored.add(rule)
    return true
  }

  private noteUnreadable({ relative }: Folder, error: PlatformError): void {
    this.unreadable.push(leftOut("unreadable", [toText(this.base + relative)], reasonOf(error)))
  }
}

/** The plan's root is a folder. `isNeeded` is asked just before each folder is visited. */
export function* surveyFolders(plan: SearchPlan, isNeeded: (folder: BytePath) => boolean): Step<Survey> {
  const sources = { disk: yield* Disk, listings: (yield* SearchCache).listings }
  return yield* new Surveyor(sources, plan, isNeeded).run()
}
