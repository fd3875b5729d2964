/** Tools for who may read a document, and who did what. */
import * as Param from "../../domain/schema/param.ts"
import { cursor, type MemoryTool, memoryTool, path } from "./define.ts"

const granteeId = Param.string("The other principal's name")

export const sharingTools: ReadonlyArray<MemoryTool> = [
  memoryTool({
    name: "bezial_grant",
    description: "Let one member of the space read a document of yours, with all its versions.",
    access: "add",
    parameters: { path, granteeId },
    method: (memory) => memory.grant,
  }),
  memoryTool({
    name: "bezial_revoke",
    description: "Take back a grant. If the document's visibility is space, every member can still read it.",
    access: "destroy",
    parameters: { path, granteeId },
    method: (memory) => memory.revoke,
  }),
  memoryTool({
    name: "bezial_set_visibility",
    description: "Open a document of yours to every member of the space, or make it private again. Grants stay.",
    access: "destroy",
    parameters: { path, visibility: Param.choice(["private", "space"], "Who can read it") },
    method: (memory) => memory.setVisibility,
  }),
  memoryTool({
    name: "bezial_acl",
    description: "Show a document's owner, visibility and grants.",
    access: "read",
    parameters: { path },
    method: (memory) => memory.acl,
  }),
  memoryTool({
    name: "bezial_audit",
    description:
      "Show who did what and when: your own changes and denials, others' reads and denials on your documents, and " +
      "changes to documents that you can read. Gives the latest events; nextCursor leads to earlier ones.",
    access: "read",
    parameters: {
      path: Param.optional(path),
      principalId: Param.optional(Param.string("Only this principal's events")),
      since: Param.optional(Param.string("Only events from this ISO 8601 time on")),
      cursor,
    },
    method: (memory) => memory.audit,
  }),
]
