import { existsSync } from "node:fs"
import { delimiter, join } from "node:path"
import { type Browser, chromium } from "playwright-core"
import { beforeAll, beforeEach, expect, it, onTestFinished } from "vitest"
import { embedServer } from "../support/embedded.ts"
import { origin } from "../support/origin.ts"
import { ADMIN_TOKEN, agentClient, embedPlane } from "./support.ts"

const executablePath = process.env
  .PATH!.split(delimiter)
  .map((folder) => join(folder, "chromium"))
  .find(existsSync)

const MARKUP = `</textarea></pre>"><img src=x onerror=alert(1)>`
/** A name that the browser maps to the plane. Unlike loopback, it is no secure context. */
const plainHttp = (port: number | string) => `http://plane.test:${port}`

beforeEach(({ skip }) => skip(!executablePath, "chromium is not on PATH"))

let browser: Browser
beforeAll(async () => {
  if (!executablePath) return
  const hosts = "--host-resolver-rules=MAP plane.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
  browser = await chromium.launch({
    executablePath,
    args: ["--disable-gpu", "--disable-quic", "--no-proxy-server", hosts],
  })
  return () => browser.close()
})

const signedIn = async (address: string) => {
  const context = await browser.newContext()
  onTestFinished(() => context.close())
  const page = await context.newPage()
  const errors: string[] = []
  page.on("console", (message) => message.type() === "error" && errors.push(message.text()))
  page.on("pageerror", (error) => errors.push(error.message))
  const submit = async (name: string) => {
    await Promise.all([page.waitForEvent("load"), page.getByRole("button", { name, exact: true }).click()])
  }
  await page.goto(`${address}/dashboard`)
  await page.getByLabel("Admin token").fill(ADMIN_TOKEN)
  await submit("Sign in")
  return { page, errors, submit }
}

it.each([true, false])("mints, copies the setup prompt and revokes (secure context: %s)", async (secure) => {
  const plane = await embedPlane(secure ? {} : { publicUrl: plainHttp })
  const address = secure ? plane.base : plainHttp(new URL(plane.base).port)
  const { page, errors, submit } = await signedIn(address)
  expect(await page.evaluate("[isSecureContext, document.cookie]")).toEqual([secure, ""])
  await page.getByLabel("Name").fill(MARKUP)
  await page.getByRole("checkbox", { name: "memory" }).check()
  await submit("Mint token")
  expect(page.url()).toBe(`${address}/dashboard`)
  await page.getByRole("button", { name: "Copy setup prompt" }).click()
  await page.getByText("Copied.").waitFor()
  const prompt = await page.locator("#prompt").inputValue()
  expect(prompt).toContain(`${address}/setup`)

  await page.goto("data:text/html,<textarea autofocus></textarea>")
  await page.locator("textarea").press("ControlOrMeta+V")
  expect(await page.locator("textarea").inputValue()).toBe(prompt)
  await page.goBack()
  expect(await page.locator("#prompt").count()).toBe(0)
  await page.reload()
  expect(await page.content()).not.toContain("bzl_")
  expect(await page.locator("#agents strong").allTextContents()).toEqual([MARKUP])
  expect(await page.locator("img").count()).toBe(0)

  const agent = agentClient(plane.base, prompt.match(/bzl_\S+/)![0])
  expect((await agent.call("health__check")).json.scopes).toEqual(["memory"])
  await page.getByText("Revoke", { exact: true }).click()
  await submit("Revoke for good")
  expect((await agent.post({})).status).toBe(401)
  await submit("Sign out")
  expect(await page.title()).toContain("Sign in")
  expect(errors).toEqual([])
})

it("decides approvals, and reports usage, health and calls, on a phone", async () => {
  const sidecar = await embedServer()
  const plane = await embedPlane({
    plane: {
      workspaces: [
        { name: "main", url: sidecar.url },
        { name: "broken", url: await origin((request) => request.socket.destroy()) },
      ],
      connections: [{ name: "files", url: sidecar.url, tools: { write: "approve" } }],
      plans: { free: { allowances: { app_actions: { limit: 50, per: "month" } } } },
    },
  })
  const agent = await plane.mint(["connectors"], { name: MARKUP })
  const call = { slug: "files.write", arguments: { file_path: "a.html", content: MARKUP + "x".repeat(300) } }
  const execute = (approvalId?: string) => agent.call("connectors__execute", { ...call, approvalId })
  const { approvalId } = (await execute()).json
  const { page, errors, submit } = await signedIn(plane.base)
  await page.setViewportSize({ width: 360, height: 740 })
  expect(JSON.parse((await page.locator("#approvals pre").textContent())!)).toEqual(call.arguments)
  expect(await page.locator("img").count()).toBe(0)
  expect(await page.evaluate("document.documentElement.scrollWidth")).toBe(360)
  await submit("Approve")
  expect((await execute(approvalId)).isError).toBe(false)

  const second = (await execute()).json.approvalId
  await page.reload()
  await submit("Deny")
  expect((await execute(second)).isError).toBe(true)
  expect(await page.locator("#usage").textContent()).toContain("1 of 50 per month")
  expect(await page.locator("#workspaces .badge").allTextContents()).toEqual(["down", "up"])
  expect(await page.locator("#audit").textContent()).toContain("connectors__execute")
  expect(errors).toEqual([])
})

it("a page on another port can neither submit a form nor frame the dashboard", async () => {
  // With every origin allowed on the API and the form token known, only the dashboard's own check is left.
  const plane = await embedPlane({ allowedOrigins: ["*"] })
  const agent = await plane.mint(["memory"])
  const { page, errors, submit } = await signedIn(plane.base)
  const csrf = await page.locator("[name=csrf]").first().inputValue()
  const source = `<iframe src="${plane.base}/dashboard"></iframe>
<form method="post" action="${plane.base}/dashboard/agents/${agent.id}/revoke">
<input name="csrf" value="${csrf}"><button>Go</button></form>`
  const other = await origin((_, response) => response.setHeader("content-type", "text/html").end(source))
  await page.goto(other)
  await expect.poll(() => errors.join(), { timeout: 20_000 }).toContain("frame-ancestors")
  await submit("Go")
  expect(await page.locator("h1").textContent()).toBe("Nothing was changed")
  expect((await agent.call("health__check")).isError).toBe(false)
})
