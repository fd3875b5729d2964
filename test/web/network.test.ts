import { createServer } from "node:http"
import * as fc from "effect/FastCheck"
import { expect, onTestFinished, test } from "vitest"
import { inRanges, isCidr } from "../../src/domain/web/cidr.ts"
import { proxyFor } from "../../src/domain/web/url.ts"
import { webLayer } from "../../src/layers/web/index.ts"
import { makeNetworkLayer } from "../../src/layers/web/network.ts"
import { defaults } from "../../src/services/settings.ts"
import { origin } from "../support/origin.ts"
import { sharedSidecar, sidecar } from "../support/sidecar.ts"

const hosts = { "good.test": ["127.0.0.1"], "bad.test": ["127.0.0.2"], "mixed.test": ["127.0.0.1", "127.0.0.2"] }
const http = webLayer(
  makeNetworkLayer(async (host) => {
    if (!hosts[host]) throw new Error(`ENOTFOUND ${host}`)
    return hosts[host].map((address) => ({ address, family: 4 }))
  }),
)
const guarded = (env = {}) => ({ settings: { env, fetchDeny: ["127.0.0.2/32"] }, layers: { http } })
const direct = await sharedSidecar(guarded())
const redirector = () =>
  origin((request, response) => {
    const to = new URL(request.url!, "http://x").searchParams.get("to")
    if (to === null) response.end(`${request.url} ${request.headers.authorization}`)
    else response.writeHead(302, { location: Buffer.from(to || request.url!).toString("latin1") }).end("moved")
  })

test("a denied address gets no request, in any spelling or on any hop", async () => {
  let requests = 0
  const { port } = new URL(await origin((_, response) => response.end(`${++requests}`), "127.0.0.2"))
  const [s, hop] = [direct, await redirector()]
  for (const host of ["127.0.0.2", "2130706434", "0x7f.2", "[::ffff:127.0.0.2]", "bad.test", "mixed.test"]) {
    const url = `http://${host}:${port}/`
    expect(await s.fails("fetch", { url })).toContain("--fetch-deny")
    expect(await s.fails("download", { url: `${hop}/?to=${url}`, file_path: "a" })).toContain("--fetch-deny")
  }
  expect(requests).toBe(0)
  expect(await s.ok("fetch", { url: hop.replace("127.0.0.1", "good.test") })).toBe("/ undefined")
})

test("the system's resolver is checked too", async () => {
  const url = (await redirector()).replace("127.0.0.1", "localhost")
  const s = await sidecar({ settings: { env: {}, fetchDeny: ["127.0.0.0/8"] } })
  expect(await s.fails("fetch", { url })).toContain("localhost (127.0.0.1) is denied")
})

test("ranges", () => {
  const denied = inRanges(defaults.fetchDeny)
  expect(["169.254.169.254", "::ffff:a9fe:a9fe", "fe80::1%eth0", "fd00:ec2::254"].filter((a) => !denied(a))).toEqual([])
  expect(["127.0.0.1", "10.0.0.1", "::1"].filter(denied)).toEqual([])
  expect(["10.0.0.0/33", "10.0.0/8", "::/129", "host", "1.1.1.1/", ""].filter(isCidr)).toEqual([])
  const number = (ip: string) => ip.split(".").reduce((sum, part) => sum * 256 + Number(part), 0)
  fc.assert(
    fc.property(fc.ipV4(), fc.ipV4(), fc.nat(32), (net, ip, bits) => {
      const prefix = (address: string) => Math.floor(number(address) / 2 ** (32 - bits))
      expect(inRanges([`${net}/${bits}`])(`::ffff:${ip}`)).toBe(prefix(net) === prefix(ip))
    }),
    { seed: 1 },
  )
})

test("redirects: loops, schemes, UTF-8 and credentials", async () => {
  const [s, a, b] = [direct, await redirector(), await redirector()]
  const withUser = a.replace("//", "//me:s%40cret@")
  expect(await s.fails("fetch", { url: `${withUser}/?to=` })).toMatch(/^(?!.*cret).*too many redirects/)
  expect(await s.fails("fetch", { url: `${a}/?to=ftp://good.test/` })).toContain("unsupported url scheme")
  expect(await s.ok("fetch", { url: `${a}/?to=/é` })).toBe(`/%C3%A9 undefined\n\n[Redirected to ${a}/%C3%A9]`)
  expect(await s.ok("fetch", { url: `${withUser}/?to=${a}/x` })).toBe(
    `/x Basic ${btoa("me:s@cret")}\n\n[Redirected to ${a}/x]`,
  )
  expect(await s.ok("fetch", { url: `${withUser}/?to=${b}/x` })).toBe(`/x undefined\n\n[Redirected to ${b}/x]`)
})

test.each([
  ["ftp://me:secret@good.test/", "unsupported url scheme"],
  ["secret:x@good.test", "unsupported url scheme"],
  ["http://me:secret@", "invalid url"],
  ["http://me:secret@none.test/?key=secret", "ENOTFOUND"],
])("%s fails without showing its secret", async (url, cause) => {
  const text = await direct.fails("fetch", { url })
  expect(text).toContain(cause)
  expect(text).not.toContain("secret")
})

test("a proxy forwards http, tunnels https, and is skipped by no_proxy", async () => {
  const tunnels: Array<string> = []
  const server = createServer((request, response) => {
    const user = request.headers["proxy-authorization"]
    response.writeHead(user ? 200 : 407).end(`proxied ${request.url} ${user}`)
  }).on("connect", (request, socket) => {
    tunnels.push(request.url!)
    socket.end("HTTP/1.1 403 Forbidden\r\n\r\n")
  })
  await new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve))
  onTestFinished(() => void server.close())
  const address = `127.0.0.1:${server.address().port}`
  const s = await sidecar(
    guarded({ http_proxy: `u:p@${address}`, HTTPS_PROXY: `http://${address}`, no_proxy: "127.0.0.1" }),
  )
  expect(await s.ok("fetch", { url: "http://far.test/x" })).toBe(`proxied http://far.test/x Basic ${btoa("u:p")}`)
  expect(await s.fails("fetch", { url: "https://far.test/" })).toContain("403")
  expect(tunnels).toEqual(["far.test:443"])
  expect(await s.fails("fetch", { url: "http://bad.test/" })).toContain("--fetch-deny")
  expect(await s.ok("fetch", { url: await redirector() })).toBe("/ undefined")
  expect(await (await sidecar(guarded({ http_proxy: address }))).fails("fetch", { url: "http://far.test/" })).toContain(
    "407",
  )
})

test.each([
  ["*", "a.test", true],
  ["x, .A.test", "b.a.test", true],
  ["a.test", "ba.test", false],
  ["a.test:81", "a.test", false],
  ["a.test:80", "a.test", true],
  ["10.0.0.0/8", "10.1.2.3", true],
  ["::1", "[::1]", true],
])("no_proxy=%s exempts %s: %s", (no_proxy, host, exempt) => {
  expect(proxyFor(new URL(`http://${host}`), { http_proxy: "p:1", no_proxy })).toBe(exempt ? undefined : "http://p:1")
})
