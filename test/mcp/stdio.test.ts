import { expect, it } from "vitest"
import { launch, sandbox } from "../support/server.ts"

it("answers every line, bad ones too, before it exits at the end of the input", async () => {
  const run = launch(sandbox(), ["--stdio"])
  const call = (id: number, command: string) =>
    JSON.stringify({ method: "tools/call", params: { name: "bash", arguments: { command } }, jsonrpc: "2.0", id })
  run.child.stdin.write(Buffer.from(`${call(6, "echo é")}\n`, "latin1"))
  run.child.stdin.end(
    [
      "{",
      "",
      '{"id":2}',
      call(3, "x".repeat(65 * 2 ** 20)),
      `${call(4, "echo é")}\r`,
      call(5, "sleep 0.3; echo last"),
    ].join("\n"),
  )
  expect(await run.exited).toBe(0)
  const answers = run.stdout
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line))
  expect(
    Object.fromEntries(answers.map(({ id, error, result }) => [id, error?.message ?? result.content[0].text])),
  ).toEqual({
    null: "Parse error: the line is not JSON",
    2: "Invalid request: the line is not a JSON-RPC message",
    3: "The message is over 64 MiB",
    4: "é\n",
    5: "last\n",
    6: "Parse error: the line is not UTF-8",
  })
})
