import * as Effect from "effect/Effect"
import * as Param from "../../domain/schema/param.ts"
import { defineTool } from "../../mcp/tool.ts"
import { changeFiles, checkVersion, expectedVersion, filePath, mustBeWellFormed } from "./change.ts"
import { encodingLabel, namedEncoding } from "./encoding.ts"
import { planCreate, planReplace } from "./write-plan.ts"

export const write = defineTool({
  name: "write",
  description:
    "Create a file, or replace all of it, with exactly this content. Makes parent directories. " +
    "To change part of a file, use edit.",
  access: "destroy",
  parameters: {
    file_path: filePath,
    content: Param.text(""),
    encoding: encodingLabel,
    expected_version: expectedVersion,
  },
  handler: ({ file_path, content, encoding, expected_version }) =>
    Effect.gen(function* () {
      yield* mustBeWellFormed("content", content)
      const named = yield* namedEncoding(encoding)
      return yield* changeFiles([{ path: file_path }], ([entry]) =>
        Effect.gen(function* () {
          yield* checkVersion(entry, expected_version)
          return yield* entry.kind === "missing"
            ? planCreate(entry, content, named ?? "utf-8")
            : planReplace(entry, content, named)
        }),
      )
    }),
})
