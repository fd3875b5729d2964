/** One folder of jobs in the data folder: a log for each, and a file of changes to their records, in the order made. */
import { join } from "node:path"
import type { ProcessIdentity } from "../../domain/shell/identity.ts"
import { JsonLines } from "../../platform/json-lines.ts"
import { removeFile } from "../../platform/record-file.ts"
import { entriesOf } from "../../platform/stat.ts"
import type { JobRecord } from "../../services/jobs.ts"
import type { OutputState } from "./output-log.ts"

/** The file is rewritten when this much has been added to it, and as much for each job. */
const SLACK_CHARS = 2 ** 20
const SLACK_CHARS_PER_JOB = 1024
const LOG_ENDING = ".log"

export interface StoredJob {
  readonly record: JobRecord
  readonly keyId?: string | undefined
  /** Why it is stored past its end: job_list shows it, a result names its log, or a key may ask for it. */
  readonly keptFor?: "list" | "log" | "key" | undefined
  readonly endedAt?: number
  readonly identity?: ProcessIdentity
  readonly output?: OutputState
  /** How much of the output that came after its server's death is in `output`. */
  readonly received?: number
}

export type JobChange = Partial<StoredJob>

type Line = JobChange & { readonly id: string; readonly isRemoved?: true }

/** A change replaces fields, but holds only the cursors that are new or have moved. */
const applyChange = <A extends JobChange>(job: A, change: JobChange): A => {
  if (!job.output || !change.output) return { ...job, ...change }
  const cursors = Object.assign(job.output.cursors, change.output.cursors)
  return { ...job, ...change, output: { ...change.output, cursors } }
}

export class RunFolder {
  readonly path: string
  readonly jobs = new Map<string, StoredJob>()
  readonly #file: JsonLines
  /** Jobs of which the file lacks a change. The next write has all of such a job. */
  readonly #unsaved = new Set<string>()

  constructor(path: string) {
    this.path = path
    this.#file = new JsonLines(join(path, "records.jsonl"))
  }

  /** Reads what an earlier server left, and removes the logs that no record names. */
  load(): void {
    for (const { id, isRemoved, ...change } of this.#file.read() as ReadonlyArray<Line>) {
      const job = this.jobs.get(id)
      if (isRemoved) this.jobs.delete(id)
      else if (job) this.jobs.set(id, applyChange(job, change))
      else if (change.record) this.jobs.set(id, { ...change, record: change.record })
    }
    for (const { name } of entriesOf(this.path)) {
      const isOrphan = name.endsWith(LOG_ENDING) && !this.jobs.has(name.slice(0, -LOG_ENDING.length))
      if (isOrphan) removeFile(join(this.path, name))
    }
    this.compact()
  }

  get isRemoved(): boolean {
    return this.#file.isRemoved
  }

  logPath(id: string): string {
    return join(this.path, id + LOG_ENDING)
  }

  /** The job is written with its first change. */
  add(job: StoredJob): void {
    this.jobs.set(job.record.id, job)
    this.#unsaved.add(job.record.id)
  }

  /** False if the disk did not take it. */
  save(id: string, change: JobChange): boolean {
    const earlier = this.jobs.get(id)
    if (!earlier) return true
    const job = applyChange(earlier, change)
    this.jobs.set(id, job)
    const isSaved = this.#append({ id, ...(this.#unsaved.delete(id) ? job : change) })
    if (!isSaved) this.#unsaved.add(id)
    return isSaved
  }

  remove(id: string): void {
    this.#unsaved.delete(id)
    if (this.jobs.delete(id)) this.#append({ id, isRemoved: true })
  }

  compact(): void {
    this.#file.replace([...this.jobs].map(([id, job]) => ({ id, ...job })))
  }

  close(): void {
    this.#file.close()
  }

  #append(line: Line): boolean {
    const isSaved = this.#file.append(line)
    if (this.#file.appended > SLACK_CHARS + this.jobs.size * SLACK_CHARS_PER_JOB) this.compact()
    return isSaved
  }
}
