import { defineTool } from "../../mcp/tool.ts"
import { applyEdits, editFields } from "./apply-edits.ts"
import { expectedVersion, filePath } from "./change.ts"
import { encodingLabel } from "./encoding.ts"

export const edit = defineTool({
  name: "edit",
  description:
    "Replace literal text in a file and get a diff. Copy old_string from view, without line numbers, with enough " +
    "context to be unique, or set replace_all. Line endings are kept. An empty old_string creates a new file.",
  access: "destroy",
  parameters: { file_path: filePath, ...editFields, encoding: encodingLabel, expected_version: expectedVersion },
  handler: ({ file_path, encoding, expected_version, ...one }) =>
    applyEdits({ path: file_path, edits: [one], encoding, expected: expected_version, numbered: false }),
})
