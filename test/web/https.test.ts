import { execFileSync, spawnSync } from "node:child_process"
import { readFileSync } from "node:fs"
import { createServer as createProxy } from "node:http"
import { createServer } from "node:https"
import { connect } from "node:net"
import { pipeline } from "node:stream"
import { expect, onTestFinished, test } from "vitest"
import { sandbox, startServer } from "../support/server.ts"

const listen = async (server) => {
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve))
  onTestFinished(() => void server.close())
  return `127.0.0.1:${server.address().port}`
}

test("https works directly and through a tunnel, with a trusted certificate only", async ({ skip }) => {
  skip(spawnSync("openssl", ["version"]).status !== 0, "openssl is needed to make a certificate")
  const { root, at } = sandbox()
  const request =
    "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 -keyout key -out cert -subj /CN=test"
  execFileSync("openssl", `${request} -addext subjectAltName=IP:127.0.0.1`.split(" "), { cwd: root, stdio: "pipe" })
  const keys = { key: readFileSync(at("key")), cert: readFileSync(at("cert")) }
  const site = await listen(createServer(keys, (_, r) => r.setHeader("content-type", "text/html").end("<h1>safe")))
  const tunnels: Array<string> = []
  const proxy = await listen(
    createProxy().on("connect", ({ url }, socket) => {
      tunnels.push(url!)
      socket.write("HTTP/1.1 200 OK\r\n\r\n")
      pipeline(socket, connect(Number(site.split(":")[1]), "127.0.0.1"), socket, () => {})
    }),
  )
  const fetchWith = async (env) => (await startServer({ env })).text("fetch", { url: `https://${site}/` })
  const trust = { NODE_EXTRA_CA_CERTS: at("cert") }
  expect(await fetchWith(trust)).toBe("# safe")
  expect(await fetchWith({})).toMatch(/self.signed/)
  expect(tunnels).toEqual([])
  expect(await fetchWith({ ...trust, https_proxy: proxy })).toBe("# safe")
  expect(tunnels).toEqual([site])
  expect(await fetchWith({ https_proxy: proxy })).toMatch(/self.signed/)
})
