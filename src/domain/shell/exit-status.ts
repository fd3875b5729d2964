/** How a process ended. */
import { constants } from "node:os"

export interface ExitStatus {
  /** After a signal, 128 plus its number, as a shell reports it. */
  readonly code: number
  readonly signal?: string | undefined
}

export const killedBy = (signal: number): ExitStatus => ({
  code: 128 + signal,
  signal: Object.entries(constants.signals).find(([, number]) => number === signal)?.[0],
})
