import * as Effect from "effect/Effect"
import * as Param from "../../domain/schema/param.ts"
import { defineTool, InvalidArguments } from "../../mcp/tool.ts"
import { applyEdits, editFields } from "./apply-edits.ts"
import { expectedVersion, filePath } from "./change.ts"
import { encodingLabel } from "./encoding.ts"

export const multiedit = defineTool({
  name: "multiedit",
  description: "Make several edits to one file, all or none. Each works as in edit, on the result of those before it.",
  access: "destroy",
  parameters: {
    file_path: filePath,
    edits: Param.list(Param.object(editFields), ""),
    encoding: encodingLabel,
    expected_version: expectedVersion,
  },
  handler: ({ file_path, edits, encoding, expected_version }) =>
    edits.length === 0
      ? Effect.fail(new InvalidArguments({ problem: "edits is required: give at least one edit" }))
      : applyEdits({ path: file_path, edits, encoding, expected: expected_version, numbered: true }),
})
