/**
 * What is derived from the documents: facts, search and the graph. Every method first catches up with the store's change
 * log, and answers only from what the reader may read. Membership of the space is the caller's to check.
 */
import * as Context from "effect/Context"
import type * as Effect from "effect/Effect"
import type { Budget } from "../../domain/budget/budget.ts"
import type { BadArgument, IndexUnusable } from "./memory-errors.ts"

export interface Reader {
  readonly principal: string
  readonly space: string
}

export interface ViewRequest extends Reader {
  /** Milliseconds since the epoch. */
  readonly asOf?: number | undefined
  /** A path prefix. */
  readonly scope?: string | undefined
}

export interface RecallRequest extends ViewRequest {
  readonly query: string
  readonly limit: number
  readonly includeArchived?: boolean | undefined
  readonly synthesize?: boolean | undefined
}

export interface PageRequest extends ViewRequest {
  readonly cursor?: string | undefined
  /** What the page may take as formatted JSON. */
  readonly budget: Budget
}

export interface Fact {
  readonly id: string
  readonly text: string
  readonly path: string
  /** From 1, in `version`. */
  readonly line: number
  /** The document's version at the time asked about; for a removed fact, the last that held it. */
  readonly version: number
  readonly headings: ReadonlyArray<string>
  /** ISO 8601. */
  readonly validFrom: string
  /** Only if a later version removed it. */
  readonly validTo?: string | undefined
  readonly pinned: boolean
  readonly archived: boolean
  /** Why it was forgotten. */
  readonly reason?: string | undefined
}

export interface Recalled {
  readonly facts: ReadonlyArray<Fact & { readonly score: number }>
  readonly synthesis?: {
    readonly kind: "extract"
    readonly text: string
    readonly citations: ReadonlyArray<Pick<Fact, "id" | "path" | "line" | "version">>
  }
}

export interface MappedDocument {
  readonly path: string
  readonly version: number
  readonly factCount: number
  readonly headings: ReadonlyArray<string>
  readonly links: ReadonlyArray<string>
}

export interface FileMap {
  readonly documents: ReadonlyArray<MappedDocument>
  readonly nextCursor?: string | undefined
}

export interface GraphNode {
  readonly id: string
  /** A `link` is the target of a link that names no document in view. */
  readonly type: "document" | "fact" | "link" | "tag" | "value" | "name"
  readonly label: string
  readonly path?: string
  readonly line?: number
}

export interface GraphEdge {
  readonly from: string
  readonly to: string
  readonly type: "contains" | "link" | "tag" | "property" | "name"
  /** A property's key. */
  readonly label?: string
}

/** A page holds both ends of each of its edges. */
export interface Graph {
  readonly nodes: ReadonlyArray<GraphNode>
  readonly edges: ReadonlyArray<GraphEdge>
  readonly nextCursor?: string | undefined
}

export class FactIndex extends Context.Tag("bezalel/memory/FactIndex")<
  FactIndex,
  {
    /** Optional after a write: it saves the next reader the work. */
    readonly catchUp: Effect.Effect<void, IndexUnusable>
    readonly rebuild: Effect.Effect<{ readonly documents: number; readonly facts: number }, IndexUnusable>
    readonly recall: (request: RecallRequest) => Effect.Effect<Recalled, IndexUnusable>
    /** Undefined for an unknown id and an unreadable document alike. */
    readonly find: (reader: Reader, id: string) => Effect.Effect<Fact | undefined, IndexUnusable>
    readonly fileMap: (request: PageRequest) => Effect.Effect<FileMap, IndexUnusable | BadArgument>
    readonly graph: (request: PageRequest) => Effect.Effect<Graph, IndexUnusable | BadArgument>
  }
>() {}
