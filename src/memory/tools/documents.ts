/** Tools for documents and their versions. */
import * as Param from "../../domain/schema/param.ts"
import { cursor, type MemoryTool, memoryTool, path } from "./define.ts"

export const documentTools: ReadonlyArray<MemoryTool> = [
  memoryTool({
    name: "bezial_add",
    description:
      "Remember a short note, as a new private document under notes/. Make it clear without the conversation: " +
      "name the people, things and dates. To keep a topic in one place and revise it, use bezial_write.",
    access: "add",
    parameters: { text: Param.string("What to remember") },
    method: (memory) => memory.add,
  }),
  memoryTool({
    name: "bezial_write",
    description:
      "Create a Markdown document, private to you at first, or replace the whole text of one of yours. Earlier " +
      "versions are kept. Each paragraph, list item and table row becomes a fact that bezial_recall can find.",
    access: "add",
    parameters: { path, content: Param.text("The whole text") },
    method: (memory) => memory.write,
  }),
  memoryTool({
    name: "bezial_read",
    description: "Read a document exactly as it was written. If the result has nextCursor, its content is only a part.",
    access: "read",
    parameters: { path, version: Param.optional(Param.integer("Default: the latest", { min: 1 })), cursor },
    method: (memory) => memory.read,
  }),
  memoryTool({
    name: "bezial_list",
    description: "List the documents that you can read, by path, with their owners and latest versions.",
    access: "read",
    parameters: { prefix: Param.optional(Param.string("Only paths that start with this")), cursor },
    method: (memory) => memory.list,
  }),
  memoryTool({
    name: "bezial_history",
    description: "List a document's versions, oldest first, with their times and authors.",
    access: "read",
    parameters: { path, cursor },
    method: (memory) => memory.history,
  }),
  memoryTool({
    name: "bezial_restore",
    description: "Bring back an earlier text of a document of yours, as a new version.",
    access: "add",
    parameters: { path, version: Param.integer("The version to bring back", { min: 1 }) },
    method: (memory) => memory.restore,
  }),
]
