/**
 * Walks the folders of a search to learn what ripgrep's own walk gets wrong or keeps quiet about. Ripgrep knows nothing
 * of tracked files or linked work trees, and does not say what it passed over.
 */
import { join } from "node:path"
import { type Coverage, combine, leftOut } from "../../domain/coverage/coverage.ts"
import { plainReason } from "../../domain/errors/errno.ts"
import { byPath, toBytes, toText } from "../../domain/search/bytes.ts"
import { readablePath, statBytes } from "../../platform/quick-reads.ts"
import { isBinaryFile, LARGE_BYTES, mayBeLargeBinary } from "./binary.ts"
import { isEmptied } from "./ignore/files.ts"
import { isTracked, type Rule, ruleAt, ruleInside, unreadIndexes } from "./ignore/rule.ts"
import { type Entry, type ListingCache, openFolder } from "./listing.ts"
import type { Exclusions, Job } from "./plan.ts"

const FOLDERS_AT_ONCE = 16

export interface SurveyTask {
  /** Its root is a folder. */
  readonly job: Job
  readonly workspace: string
  readonly listings: ListingCache
  readonly horizon: Horizon
  readonly signal: AbortSignal
}

/** May be set while the survey runs. The folders that sort after this path then need no visit. */
export interface Horizon {
  end: string | undefined
}

/** What ripgrep must be told. Paths start with the root's real path, and have one character a byte. */
export interface Corrections {
  /** Files to search that ripgrep's walk passes over: tracked ones, and those that the glob spells out. In order. */
  readonly extraFiles: ReadonlyArray<string>
  readonly exclusions: Exclusions
}

export interface Survey extends Corrections {
  /** What was passed over, although it might have matched. A folder's path ends in a slash. */
  readonly ignored: ReadonlyArray<string>
  readonly links: ReadonlyArray<string>
  readonly largeBinaries: ReadonlyArray<string>
  readonly fileCount: number
  /** What could not be read, and ripgrep will not report. */
  readonly coverage: Coverage
}

interface Folder {
  /** From the root. Empty, or it ends in a slash. */
  readonly relative: string
  /** Ends in a slash. It differs from the root and `relative` below a link. */
  readonly real: string
  /** The rule that holds where the folder lies, or inside it if `isStart`. */
  readonly rule: Rule | undefined
  readonly isStart: boolean
  readonly excluded: boolean
  /** Ripgrep's walk does not come here. */
  readonly isExtra: boolean
  /** The links that were followed on the way. None is followed twice, so a loop ends. */
  readonly followed: ReadonlyArray<string>
}

class Surveyor {
  private readonly extraFiles: Array<string> = []
  private readonly workTrees: Array<string> = []
  private readonly unselected: Array<string> = []
  private readonly largeBinaries: Array<string> = []
  private readonly ignored: Array<string> = []
  private readonly links: Array<string> = []
  private readonly unreadable: Array<Coverage> = []
  private readonly rulesThatIgnored = new Set<Rule>()
  private fileCount = 0
  private readonly waiting: Array<Folder> = []
  private readonly base: string
  private readonly job: Job
  private readonly task: SurveyTask

  constructor(task: SurveyTask) {
    this.base = toBytes(join(task.job.root.real, "/"))
    this.job = task.job
    this.task = task
  }

  async run(): Promise<Survey> {
    const { rule } = this.job.root
    this.waiting.push({
      relative: "",
      real: this.base,
      rule,
      isStart: true,
      excluded: false,
      isExtra: false,
      followed: [],
    })
    while (this.waiting.length > 0) {
      this.task.signal.throwIfAborted()
      const batch = this.waiting.splice(-FOLDERS_AT_ONCE).filter((folder) => this.isNeeded(folder))
      await Promise.all(batch.map((folder) => this.visit(folder).catch((error) => this.noteFailure(folder, error))))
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

  private isNeeded({ relative }: Folder): boolean {
    const { end } = this.task.horizon
    return end === undefined || byPath(this.base + relative, end) <= 0
  }

  private isSpelledOut({ relative }: Folder): boolean {
    return this.job.selection.spellsFolder(toText(relative))
  }

  /** A folder whose entries are all excluded by a wildcard counts as ignored, so a glob may spell it out. */
  private async isSpelledOutAndEmptied(folder: Folder, rule: Rule | undefined): Promise<boolean> {
    return !folder.isStart && this.isSpelledOut(folder) && isEmptied(rule?.files, toText(folder.real))
  }

  private noteFailure(folder: Folder, error: Error): void {
    // Ripgrep reports the folders on its own way.
    if (!folder.isExtra) return
    this.unreadable.push(leftOut("unreadable", [toText(this.base + folder.relative)], plainReason(error.message)))
  }

  private async visit(folder: Folder): Promise<void> {
    const { ruleNames, list } = await openFolder(folder.real, this.task.listings)
    let { rule } = folder
    if (rule && !folder.isStart) {
      const path = toText(folder.real.slice(0, -1))
      const inside = await ruleInside(rule, { path, excluded: folder.excluded, ruleNames })
      if (inside === "linked work tree")
        return this.isSpelledOut(folder) ? this.startAt(folder) : this.skipWorkTree(folder)
      rule = inside
    }
    const wanted = { sizes: this.job.match !== undefined && !folder.isExtra, allFiles: folder.isExtra }
    const { entries, fileCount, large = [] } = await list(rule, wanted)
    const excludesSome = entries.some(({ excluded }) => excluded)
    if (excludesSome && (await this.isSpelledOutAndEmptied(folder, rule))) return this.startAt(folder)
    this.fileCount += fileCount
    for (const entry of entries) {
      const pending = this.consider(folder, rule, entry)
      if (pending) await pending
    }
    for (const name of wanted.sizes ? large : []) {
      if (this.job.selection.matches(toText(folder.relative + name))) await this.skipIfBinary(folder.relative + name)
      else this.unselected.push(this.base + folder.relative + name)
    }
  }

  /** Most entries are settled at once, and only the others give a promise. */
  private consider(parent: Folder, rule: Rule | undefined, entry: Entry): Promise<void> | undefined {
    if (entry.kind === "folder") return this.considerFolder(parent, rule, entry)
    if (entry.kind === "link") return this.considerLink(parent, rule, entry)
    const relative = parent.relative + entry.name
    const { matches, spellsFile } = this.job.selection
    if (!matches(toText(relative))) return undefined
    if (!this.isIgnored(parent, rule, entry) || spellsFile(toText(relative))) return this.addFile(relative)
    this.noteIgnored(relative, rule, entry)
    return undefined
  }

  private considerFolder(parent: Folder, rule: Rule | undefined, entry: Entry): Promise<void> | undefined {
    const { name, excluded } = entry
    const relative = `${parent.relative}${name}/`
    if (!this.job.selection.leadsInto(toText(relative))) {
      if (!parent.isExtra && !excluded) this.unselected.push(this.base + relative)
      return undefined
    }
    const folder: Folder = {
      relative,
      real: `${parent.real}${name}/`,
      rule,
      isStart: false,
      excluded,
      isExtra: parent.isExtra || excluded,
      followed: parent.followed,
    }
    if (excluded && this.isSpelledOut(folder)) return this.startAt(folder)
    if (this.isIgnored(parent, rule, entry)) this.noteIgnored(relative, rule, entry)
    else this.waiting.push(folder)
    return undefined
  }

  private async considerLink(parent: Folder, rule: Rule | undefined, entry: Entry): Promise<void> {
    const relative = parent.relative + entry.name
    const text = toText(relative)
    const link = parent.real + entry.name
    const { matches, leadsInto, spellsFile, spellsFolder } = this.job.selection
    if (!matches(text) && !leadsInto(`${text}/`)) return
    const target = await statBytes(link)
    const isFolder = target?.isDirectory() === true
    // Any link can be listed, but only a file has text.
    const canBeResult = this.job.match === undefined || target?.isFile() === true

    if (canBeResult && spellsFile(text)) return this.addFile(relative)
    if (isFolder && spellsFolder(`${text}/`) && !parent.followed.includes(link)) {
      return this.startAt({ ...parent, relative: `${relative}/`, real: link, followed: [...parent.followed, link] })
    }
    const mightMatch = (canBeResult && matches(text)) || (isFolder && leadsInto(`${text}/`))
    if (!mightMatch) return
    if (this.isIgnored(parent, rule, entry)) this.noteIgnored(relative, rule, entry)
    else this.links.push(this.base + relative)
  }

  private isIgnored(parent: Folder, rule: Rule | undefined, { name, kind, excluded }: Entry): boolean {
    return excluded && rule !== undefined && !isTracked(rule, toText(parent.real + name), kind === "folder")
  }

  private noteIgnored(relative: string, rule: Rule | undefined, { name }: Entry): void {
    // Every repository has one, and no caller means it.
    if (name === ".git") return
    this.ignored.push(this.base + relative)
    if (rule) this.rulesThatIgnored.add(rule)
  }

  private skipWorkTree({ relative }: Folder): void {
    this.workTrees.push(this.base + relative)
    this.ignored.push(this.base + relative)
  }

  /** Searches a folder that the glob spells out as if it had been given as the path. */
  private async startAt(folder: Folder): Promise<void> {
    const start = { ...folder, isStart: true, isExtra: true }
    try {
      const real = await readablePath(toText(folder.real))
      const rule = folder.rule && (await ruleAt(real, this.task.workspace, folder.rule.indexes))
      this.waiting.push({ ...start, real: toBytes(join(real, "/")), rule })
    } catch (error) {
      this.noteFailure(start, error as Error)
    }
  }

  private addFile(relative: string): Promise<void> | undefined {
    if (this.job.match && mayBeLargeBinary(relative)) return this.addUnlessLargeBinary(relative)
    this.extraFiles.push(this.base + relative)
    return undefined
  }

  private async addUnlessLargeBinary(relative: string): Promise<void> {
    const size = (await statBytes(this.base + relative))?.size ?? 0
    if (size < LARGE_BYTES || !(await this.skipIfBinary(relative))) this.extraFiles.push(this.base + relative)
  }

  private async skipIfBinary(relative: string): Promise<boolean> {
    this.task.signal.throwIfAborted()
    const isBinary = await isBinaryFile(this.base + relative, this.job.match?.encoding)
    if (isBinary) this.largeBinaries.push(this.base + relative)
    return isBinary
  }
}

export const surveyFolders = (task: SurveyTask): Promise<Survey> => new Surveyor(task).run()
