/** What a worker does with a notebook. A job and its reply are plain data. */
import { hasEscapes, showCell } from "./cell-text.ts"
import { editNotebook } from "./edit.ts"
import { locateLines } from "./locate.ts"
import { type Notebook, readNotebook, type Unreadable } from "./notebook.ts"

export interface ShownNotebook {
  readonly text: Uint8Array
  readonly cells: number
  readonly language: string | undefined
  readonly hasEscapes: boolean
}

const show = ({ cells, language }: Notebook, _input: undefined): ShownNotebook => ({
  text: Buffer.from(cells.map(showCell).join("")),
  cells: cells.length,
  language,
  hasEscapes: cells.some(hasEscapes),
})

const jobs = { show, edit: editNotebook, locate: locateLines, check: (_notebook: Notebook, _input: undefined) => true }

export type JobName = keyof typeof jobs
export type JobInput<Name extends JobName> = Parameters<(typeof jobs)[Name]>[1]
export type JobResult<Name extends JobName> = ReturnType<(typeof jobs)[Name]>

export interface Job {
  readonly name: JobName
  readonly bytes: Uint8Array
  readonly input: unknown
}

export type Reply = { readonly result: unknown } | Unreadable

export const runJob = ({ name, bytes, input }: Job): Reply => {
  const notebook = readNotebook(Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length))
  return "problem" in notebook ? notebook : { result: jobs[name](notebook, input as never) }
}
