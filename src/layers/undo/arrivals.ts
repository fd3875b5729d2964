/** Tells which changes are moves from a place that undo does not cover. To take one back would remove the only copy. */
import { dirname } from "node:path"
import type { PathChange, State } from "../../domain/undo/steps.ts"
import type { Stats } from "../../platform/stat.ts"
import type { WorkspaceRecord } from "./record.ts"

/** The file system's clock lags behind ours, and an event takes time to come. */
const MARGIN_MS = 50

interface Arrival {
  readonly id: number
  /** It existed at the last look, and was not here. */
  readonly isOld: boolean
  readonly hasOtherNames: boolean
}

export class Arrivals {
  /** When the record was last known to be up to date. */
  lookedAt = 0
  private readonly record: WorkspaceRecord
  private readonly arrived = new Map<string, Arrival>()
  /** By id, whether what has left a path was covered there. */
  private readonly departed = new Map<number, boolean>()

  constructor(record: WorkspaceRecord) {
    this.record = record
  }

  leave({ id, kind }: State): void {
    if (id !== undefined) this.departed.set(id, kind !== "uncovered")
  }

  arrive(path: string, id: number, stats: Stats): void {
    // The time is 0 where the file system keeps none.
    const isOld = stats.birthtimeMs > 0 && stats.birthtimeMs < this.lookedAt - MARGIN_MS
    this.arrived.set(path, { id, isOld, hasOtherNames: !stats.isDirectory() && stats.nlink > 1 })
  }

  /** Marks the changes since the last call. */
  mark(changes: ReadonlyArray<PathChange>): ReadonlyArray<PathChange> {
    let stayed: ReadonlySet<number | undefined> | undefined
    const isMovedIn = (path: string): boolean => {
      const arrival = this.arrived.get(path)
      if (!arrival) return false
      const wasCovered = this.departed.get(arrival.id)
      if (wasCovered !== undefined) return !wasCovered
      if (isMovedIn(dirname(path))) return true
      if (!arrival.isOld || !arrival.hasOtherNames) return arrival.isOld
      stayed ??= this.coveredThatStayed()
      return !stayed.has(arrival.id)
    }
    const marked = changes.map((change) => (isMovedIn(change.path) ? { ...change, isMovedIn: true } : change))
    this.arrived.clear()
    this.departed.clear()
    return marked
  }

  private coveredThatStayed(): ReadonlySet<number | undefined> {
    const ids = new Set<number | undefined>()
    for (const [path, { kind, id }] of this.record.states()) {
      if (kind !== "uncovered" && !this.arrived.has(path)) ids.add(id)
    }
    return ids
  }
}
