import { countNewlines } from "./byte-lines.ts"

/** The parser's error, with a line number in place of its offset. Undefined for valid JSON. */
export const jsonProblem = (text: string): string | undefined => {
  try {
    JSON.parse(text)
    return undefined
  } catch (error) {
    const lineAt = (offset: string): number => countNewlines(Buffer.from(text.slice(0, Number(offset)))) + 1
    return (error as Error).message.replace(
      /at position (\d+)( \(line.*)?$/,
      (_, offset) => `at line ${lineAt(offset)}`,
    )
  }
}

export const isJson = (text: string): boolean => jsonProblem(text) === undefined
