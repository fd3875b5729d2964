import { defineTool } from "../../mcp/tool.ts"
import { applyEdits, editFields } from "./apply-edits.ts"
import { expectedVersion, filePath } from "./change.ts"

export const edit = defineTool({
  name: "edit",
  description:
    "Replace literal text in a file and get a diff. Copy old_string from view, without line numbers, with enough " +
    "context to be unique, or set replace_all. Line endings are kept. An empty old_string creates a new file.",
  access: "destroy",
  parameters: { file_path: filePath, ...editFields, expected_version: expectedVersion },
  handler: ({ file_path, expected_version, ...one }) =>
    applyEdits({ path: file_path, edits: [one], expected: expected_version, numbered: false }),
})
