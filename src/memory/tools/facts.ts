/** Tools that find facts, and that pin and forget them. */
import * as Param from "../../domain/schema/param.ts"
import { LIMITS } from "../services/memory.ts"
import { cursor, type MemoryTool, memoryTool } from "./define.ts"

const view = {
  asOf: Param.optional(Param.string("See what was valid at this ISO 8601 time, such as 2026-01-31T09:00:00Z")),
  scope: Param.optional(Param.string("Only documents whose path starts with this")),
  cursor,
}

const factId = Param.string("A fact's id, from bezial_recall")

export const factTools: ReadonlyArray<MemoryTool> = [
  memoryTool({
    name: "bezial_recall",
    description:
      "Search the facts that you can read, best first, each with its document and line. It matches words, so use " +
      "the names and terms that a note would hold, and try other words if nothing fits.",
    access: "read",
    parameters: {
      query: Param.string("A question or keywords"),
      limit: Param.optional(Param.integer("The most facts (default 10)", { min: 1, max: LIMITS.recalledFacts })),
      synthesize: Param.optional(Param.boolean("Add an extract of the best facts, with citations")),
      includeArchived: Param.optional(Param.boolean("Also search forgotten facts")),
      ...view,
    },
    method: (memory) => memory.recall,
  }),
  memoryTool({
    name: "bezial_file_map",
    description: "Get an overview of the documents that you can read: their headings, fact counts and links.",
    access: "read",
    parameters: view,
    method: (memory) => memory.fileMap,
  }),
  memoryTool({
    name: "bezial_fact_graph",
    description: "Get facts as nodes and edges, joined by [[links]], key:: value lines, #tags and shared names.",
    access: "read",
    parameters: view,
    method: (memory) => memory.factGraph,
  }),
  memoryTool({
    name: "bezial_pin",
    description: "Pin a fact of yours: it ranks higher and cannot be forgotten.",
    access: "add",
    parameters: { factId },
    method: (memory) => memory.pin,
  }),
  memoryTool({
    name: "bezial_unpin",
    description: "Take the pin off a fact of yours.",
    access: "destroy",
    parameters: { factId },
    method: (memory) => memory.unpin,
  }),
  memoryTool({
    name: "bezial_forget",
    description:
      "Archive a wrong or stale fact of yours, so that recall leaves it out. Its document keeps the text, and " +
      "bezial_restore_fact undoes this.",
    access: "destroy",
    parameters: { factId, reason: Param.string("Why it no longer holds") },
    method: (memory) => memory.forget,
  }),
  memoryTool({
    name: "bezial_restore_fact",
    description: "Bring back a forgotten fact of yours. bezial_recall with includeArchived finds its id.",
    access: "add",
    parameters: { factId },
    method: (memory) => memory.restoreFact,
  }),
]
