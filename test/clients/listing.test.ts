import { expect, it } from "vitest"
import { embedPlane } from "../plane/support.ts"
import { client, startServer } from "../support/server.ts"

it("tells which tools reach other machines, which to load at once, and the size of a raised limit", async () => {
  const sidecar = await startServer({ args: ["--max-output", "90000"] })
  const plane = await embedPlane({ plane: { workspaces: [{ name: "main", url: sidecar.url }] } })
  const { token } = await plane.mint(["workspace", "memory"])
  const { tools } = (await client(plane.url, token).rpc("tools/list")).result
  const namesWith = (test) => tools.filter(test).map(({ name }) => name)

  expect(namesWith(({ annotations }) => annotations.openWorldHint !== false).join()).toBe(
    "bash,job_input,download,fetch,web_fetch",
  )
  expect(
    namesWith(({ _meta }) => _meta?.["anthropic/alwaysLoad"])
      .sort()
      .join(),
  ).toBe("bash,edit,glob,grep,job_output,view,write")
  const direct = (await sidecar.rpc("tools/list")).result.tools.map(({ name }) => name)
  expect(namesWith(({ _meta }) => _meta?.["anthropic/maxResultSizeChars"] === 90_000)).toEqual(direct)
})
