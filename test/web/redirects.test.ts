import { expect, test } from "vitest"
import { parseRefresh } from "../../src/domain/html/refresh.ts"
import { webLayer } from "../../src/layers/web/index.ts"
import { makeNetworkLayer } from "../../src/layers/web/network.ts"
import { mockHttp } from "../../src/testing/web.ts"
import { origin } from "../support/origin.ts"
import { sharedSidecar, sidecar } from "../support/sidecar.ts"

/** Every name leads to this machine. */
const http = webLayer(makeNetworkLayer(async () => [{ address: "127.0.0.1", family: 4 }]))
const live = await sharedSidecar({ settings: { env: {}, fetchDeny: ["127.0.0.2/32"] }, layers: { http } })
const meta = (content: string) => `<meta http-equiv="Refresh" content="${content}">`

/** Does what the query asks, and otherwise shows what it was sent. */
const site = () =>
  origin((request, response) => {
    const query = new URL(request.url!, "http://x").searchParams
    response.setHeader("set-cookie", query.getAll("cookie"))
    response.setHeader("content-type", "text/html")
    if (query.has("to")) response.writeHead(302, { location: query.get("to")! }).end()
    else if (query.has("meta")) response.end(meta(`0; url=${query.get("meta")}`))
    else if (query.has("header")) response.writeHead(200, { refresh: `0; url=${query.get("header")}` }).end()
    else response.end(`cookie ${request.headers.cookie}, user ${request.headers.authorization}`)
  })
const ask = (base: string, ...pairs: Array<[string, string]>) => `${base}/?${new URLSearchParams(pairs)}`
const KINDS = ["to", "meta", "header"]

test.each([
  ["0; url=/a", 0, "/a"],
  ["5;URL = '/a b' x", 5, "/a%20b"],
  [" 1.5, a?b=1;c", 1, "/a?b=1;c"],
  ['.5 "/a', 0, "/a"],
])("the refresh %s", (value, seconds, path) => {
  expect(parseRefresh(value, "http://s.test/")).toMatchObject({ seconds, url: `http://s.test${path}` })
})

test.each(["", "30", "0; url=", "url=/a", "-1; url=/a", "5x; url=/a", "0; url=http://"])(
  "'%s' leads nowhere",
  (value) => expect(parseRefresh(value, "http://s.test/")).toBeUndefined(),
)

test("a refresh is followed only from a page that is there to send its reader on", async () => {
  const article = `<p>${"Real text. ".repeat(100)}`
  let page = ""
  const s = await sidecar({ layers: { http: mockHttp((url) => (url.pathname === "/v2/new" ? "Arrived" : page)) } })
  const read = (html: string, format = "markdown") => {
    page = html
    return s.ok("fetch", { url: "http://site.test/v2/old", format })
  }
  const arrived = "Arrived\n\n[Redirected to http://site.test/v2/new]"
  expect(await read(meta("0; url=new") + article)).toBe(arrived)
  expect(await read(`${meta("10; url=new")}We have moved`, "text")).toBe(arrived)
  expect(await read(`<base href=/v2/x/>${meta("0; url=../new")}`)).toBe(arrived)
  expect(await read(`<head><noscript>${meta("0; url=new")}</noscript>`)).toBe(arrived)

  expect(await read(`${meta("900; url=new?key=1")}Inbox`)).toBe(
    "Inbox\n\n[Not followed: a refresh to http://site.test/v2/new after 900 s.]",
  )
  expect(await read(meta("5; url=new") + article)).toMatch(/^Real text/)
  expect(await read(`<noscript>${meta("0; url=new")}</noscript>${article}`)).toMatch(/^Real text/)
  expect(await read(`${meta("0; url=app:open")}Opening`)).toMatch(/^Opening\n\n\[Not followed/)
  for (const inert of [meta("0"), meta("0; url=old#top"), `<!--${meta("0; url=new")}-->`])
    expect(await read(`${inert}Status`)).toBe("Status")
  expect(await read(meta("0; url=new"), "html")).toBe(meta("0; url=new"))
})

test("a refresh passes the address guard, and counts as a redirect", async () => {
  let requests = 0
  const denied = await origin((_, response) => response.end(`${++requests}`), "127.0.0.2")
  const [s, base] = [live, await site()]
  for (const kind of KINDS) expect(await s.fails("fetch", { url: ask(base, [kind, denied]) })).toContain("--fetch-deny")
  expect(requests).toBe(0)

  const loop = await origin((_, response) => {
    const next = `/${++requests}`
    if (requests % 2) response.writeHead(302, { location: next }).end()
    else response.writeHead(200, { "content-type": "text/html" }).end(meta(`0; url=${next}`))
  })
  expect(await s.fails("fetch", { url: loop })).toContain("too many redirects")
  expect(requests).toBe(21)
})

test.each(KINDS)("cookies and credentials follow '%s' to their own host, within one call", async (kind) => {
  const [s, base] = [live, await site()]
  const at = (host: string) => base.replace("127.0.0.1", host)
  const from = at("me:secret@www.a.co.uk")
  const cookies = ["own=1", "shared=2; Domain=a.co.uk", "wide=3; Domain=co.uk", "other=4; Domain=b.co.uk"]
  const unsent = ["secure=5; Secure", "deep=6; Path=/deep", "old=7; Max-Age=0", `big=${"x".repeat(5000)}`]
  const set = [...cookies, ...unsent].map((cookie): [string, string] => ["cookie", cookie])
  const to = (host: string) => s.ok("fetch", { url: ask(from, [kind, `${at(host)}/end`], ...set) })

  expect(await to("www.a.co.uk")).toBe(
    `cookie own=1; shared=2, user Basic ${btoa("me:secret")}\n\n[Redirected to ${at("www.a.co.uk")}/end]`,
  )
  expect(await to("cdn.a.co.uk")).toMatch(/^cookie shared=2, user undefined/)
  expect(await to("b.co.uk")).toMatch(/^cookie undefined, user undefined/)
  expect(await s.ok("fetch", { url: at("www.a.co.uk") })).toBe("cookie undefined, user undefined")
})

test.each(["127.0.0.1", "localhost", "service", "site.test"])("a download from %s keeps cookies", async (host) => {
  const [s, base] = [live, (await site()).replace("127.0.0.1", host)]
  const url = ask(base, ["to", "/file?signature=secret"], ["cookie", "a=1"])
  expect(await s.ok("download", { url, file_path: "a" })).toContain(`bytes)\n[Redirected to ${base}/file]`)
  expect(s.read("a")).toBe("cookie a=1, user undefined")
})

test("every part of a long page gives the final address, and a shell is named", async () => {
  const pages = {
    "/": { refresh: "0; url=/long" },
    "/long": "word ".repeat(500),
    "/app": "<title>App</title><div id=root></div><script src=a.js></script>",
  }
  const s = await sidecar({ settings: { maxOutput: 500 }, layers: { http: mockHttp((url) => pages[url.pathname]) } })
  for (const tool of ["fetch", "web_fetch"])
    for (const offset of [0, 400, 2400])
      expect(await s.ok(tool, { url: "http://site.test/", offset })).toContain("[Redirected to http://site.test/long]")
  expect(await s.ok("fetch", { url: "http://site.test/app" })).toMatch(/^App\n\n\[.*shell that scripts fill/)
})
