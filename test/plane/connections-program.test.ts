import { expect, it } from "vitest"
import { eventually, startServer } from "../support/server.ts"
import { agentClient, embedPlane, startPlane } from "./support.ts"
import { SECRET, scripted } from "./upstream-support.ts"

it("keeps pending, granted and spent approvals through a kill", async () => {
  const server = await scripted(["refund"])
  const plane = { connections: [{ name: "shop", url: server.url, token: SECRET, tools: { refund: "approve" } }] }
  const first = await startPlane({ plane })
  const { token } = await first.mint(["connectors"])
  const refund = async ({ base }: { base: string }, n: number, approvalId?: string) =>
    (await agentClient(base, token).call("connectors__execute", { slug: "shop.refund", arguments: { n }, approvalId }))
      .json
  const ids: string[] = []
  for (const n of [0, 1, 2]) ids.push((await refund(first, n)).approvalId)
  for (const id of ids.slice(1)) await first.admin("POST", `/admin/approvals/${id}`, { decision: "approve" })
  server.onCall = () => {}
  const cut = refund(first, 2, ids[2]).catch(() => {})
  await eventually(() => expect(server.calls).toHaveLength(1))
  await first.kill()
  await cut

  server.onCall = server.echo
  const second = await embedPlane({ plane, box: first.box })
  expect(await refund(second, 0)).toMatchObject({ code: "approval_required", approvalId: ids[0] })
  expect(await refund(second, 1, ids[1])).toEqual({ n: 1 })
  expect((await refund(second, 2, ids[2])).code).toBe("approval_used")
  expect(server.calls.map(({ headers }) => headers.authorization)).toEqual(Array(2).fill(`Bearer ${SECRET}`))
})

it("reports a real server that is killed mid-call, as a workspace and as a connection, and logs neither", async () => {
  const sidecar = await startServer({ token: SECRET })
  const upstream = { name: "main", url: sidecar.url, token: SECRET }
  const plane = await startPlane({
    plane: { workspaces: [upstream], connections: [{ ...upstream, tools: { bash: "allow" } }] },
    args: ["--log-level", "debug"],
  })
  const { call } = await plane.mint(["workspace", "connectors"])
  const both = (command: string) =>
    Promise.all([call("bash", { command }), call("connectors__execute", { slug: "main.bash", arguments: { command } })])
  for (const { text } of await both("echo hello")) expect(text).toContain("hello")

  const running = both("echo >> started; sleep 10")
  await eventually(async () => expect(await sidecar.text("bash", { command: "wc -l started" })).toContain("2 started"))
  sidecar.run.child.kill("SIGKILL")
  for (const { json } of await running) expect(json).toMatchObject({ code: "upstream_lost", transient: true })
  await sidecar.run.exited
  for (const { json } of await both("true"))
    expect(json).toEqual({ code: "upstream_unavailable", error: expect.stringContaining("Nothing was run") })
  for (const secret of [SECRET, sidecar.base]) expect(plane.run.stderr).not.toContain(secret)
})
