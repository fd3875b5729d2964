/** What is derived from the documents: facts, the file map and the graph. */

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
