import * as Effect from "effect/Effect"
import * as Param from "../../mcp/param.ts"
import { defineTool } from "../../mcp/tool.ts"
import { countLines } from "../../text/byte-lines.ts"
import { encodingOf, markLength, toUtf8 } from "../../text/file-encoding.ts"
import { changeFiles, checkVersion, expectedVersion, filePath, mustBeWellFormed, versionLine } from "./change.ts"

/** `view` hides these traits, so a caller who writes back what it saw would not know that they are gone. */
const lostTraits = (old: Buffer, content: Buffer): Array<string> =>
  [
    encodingOf(old) !== "utf-8" && "UTF-16 encoding",
    markLength(old) > markLength(content) && "a byte order mark",
    old.includes("\r\n") && content.includes("\n") && !content.includes("\r\n") && "CRLF line endings",
  ].filter((trait) => trait !== false)

const describeUpdate = (path: string, old: Buffer | undefined, content: Buffer): Array<string> => {
  const now = `now ${countLines(content)} lines`
  if (!old) return [`Updated ${path}: ${now}`]
  const lost = lostTraits(old, content)
  return [
    `Updated ${path}: was ${countLines(toUtf8(old, encodingOf(old)) ?? old)} lines, ${now}`,
    ...(lost.length > 0 ? [`[The old file had ${lost.join(" and ")}; the new one does not. edit keeps them.]`] : []),
  ]
}

export const write = defineTool({
  name: "write",
  description:
    "Create a file, or replace all of it, with exactly this content. Makes parent directories. " +
    "To change part of a file, use edit.",
  access: "destroy",
  parameters: { file_path: filePath, content: Param.text(""), expected_version: expectedVersion },
  handler: ({ file_path, content: text, expected_version }) =>
    changeFiles([{ path: file_path }], ([entry]) =>
      Effect.gen(function* () {
        yield* mustBeWellFormed("content", text)
        yield* checkVersion(entry, expected_version)
        const content = Buffer.from(text)
        // The old content only adds to the report, so a file that is too large or unreadable is still replaced.
        const report =
          entry.kind === "missing"
            ? [`Created ${entry.path} (${countLines(content)} lines)`]
            : describeUpdate(entry.path, yield* Effect.orElseSucceed(entry.read, () => undefined), content)
        return { changes: [{ _tag: "Write", entry, content } as const], summary: [...report, versionLine(content)] }
      }),
    ),
})
