import * as Effect from "effect/Effect"
import * as Param from "../../domain/schema/param.ts"
import { defineTool } from "../../mcp/tool.ts"
import { afterCutOffChange } from "../cut-off.ts"
import { changeFiles, checkVersion, expectedVersion, filePath } from "./change.ts"

export const remove = defineTool({
  name: "delete",
  description: "Delete a file or directory. A symbolic link is removed, never its target.",
  access: "destroy",
  afterCutOff: afterCutOffChange,
  parameters: {
    file_path: filePath,
    recursive: Param.optional(Param.boolean("Needed for a directory that is not empty")),
    expected_version: expectedVersion,
  },
  handler: ({ file_path, recursive, expected_version }) =>
    changeFiles([{ path: file_path, itself: true }], ([entry]) =>
      Effect.gen(function* () {
        yield* entry.mustExist
        yield* checkVersion(entry, expected_version)
        const summary = [`Deleted ${entry.kind === "special" ? "file" : entry.kind}: ${entry.path}`]
        return { changes: [{ _tag: "Remove", entry, recursive } as const], summary }
      }),
    ),
})
