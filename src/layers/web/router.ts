/** One request, direct or through a proxy, to an address that is not denied. Loaded on first use. */
import type { LookupAddress } from "node:dns"
import { lookup } from "node:dns/promises"
import { isIP, type LookupFunction } from "node:net"
import { unescape as percentDecode } from "node:querystring"
import { Agent, type Dispatcher, ProxyAgent } from "undici"
import { inRanges } from "../../domain/web/cidr.ts"
import { hostOf, proxyFor } from "../../domain/web/url.ts"
import type { SidecarSettings } from "../../services/settings.ts"
import { AddressDenied, type HttpResponse } from "../../services/web.ts"
import { version } from "../../version.ts"
import { ACCEPTED_CODINGS, codingsToUndo, decompress } from "./decompress.ts"

/** The call's own timeout covers everything. This one frees a socket that is still connecting after it. */
const CONNECT_TIMEOUT_MS = 30_000
const OPTIONS = { headersTimeout: 0, bodyTimeout: 0, maxHeaderSize: 256 * 1024 }

/** Connecting to an unspecified address reaches this machine. */
const LOOPBACK_FOR: Readonly<Record<string, string>> = {
  "0.0.0.0": "127.0.0.1",
  "::ffff:0:0": "127.0.0.1",
  "::": "::1",
}

export type Resolve = (host: string) => Promise<Array<LookupAddress>>

interface Request {
  readonly url: URL
  readonly saveAs: string | undefined
  readonly cookie: string
  readonly signal: AbortSignal
}

export interface Reply extends Omit<HttpResponse, "url" | "body"> {
  readonly location: string | undefined
  readonly cookies: ReadonlyArray<string>
  readonly body: AsyncIterator<Uint8Array>
  readonly discard: () => void
}

export interface Client {
  readonly send: (request: Request) => Promise<Reply>
  readonly close: () => Promise<unknown>
}

const basicAuth = ({ username, password }: URL): string | undefined =>
  username || password ? `Basic ${Buffer.from(percentDecode(`${username}:${password}`)).toString("base64")}` : undefined

/** For a header that holds an address. Headers are read as Latin-1, and servers send UTF-8. */
const escapeBytes = (header: string | undefined): string | undefined =>
  header?.replace(/[\x80-\xff]/g, (byte) => `%${byte.charCodeAt(0).toString(16).toUpperCase()}`)

const send = async (dispatcher: Dispatcher, { url, saveAs, cookie, signal }: Request): Promise<Reply> => {
  const authorization = basicAuth(url)
  const { statusCode, headers, body } = await dispatcher.request({
    method: "GET",
    origin: url.origin,
    path: url.pathname + url.search,
    signal,
    headers: {
      "user-agent": `bezalel/${version}`,
      accept: "*/*",
      "accept-encoding": saveAs === undefined ? ACCEPTED_CODINGS : "identity",
      ...(authorization && { authorization }),
      ...(cookie && { cookie }),
    },
  })
  // A reader gets the error from the stream's state. Without a reader, it would be thrown.
  body.on("error", () => {})
  const valuesOf = (name: string): Array<string> => [headers[name] ?? []].flat()
  const contentType = valuesOf("content-type").at(-1) ?? ""
  const codings = codingsToUndo(valuesOf("content-encoding").join(), contentType, url, saveAs)
  const [length] = valuesOf("content-length")
  return {
    status: statusCode,
    location: escapeBytes(valuesOf("location")[0]),
    refresh: escapeBytes(valuesOf("refresh")[0]),
    cookies: valuesOf("set-cookie"),
    contentType,
    length: length && codings.length === 0 ? Number(length) : undefined,
    body: decompress(body, codings),
    discard: () => body.destroy(),
  }
}

export const makeClient = (
  { fetchDeny, env }: SidecarSettings,
  resolve: Resolve = (host) => lookup(host, { all: true }),
): Client => {
  const isDenied = inRanges(fetchDeny)
  const refuseIfDenied = (host: string, address: string): void => {
    if (isDenied(address) || isDenied(LOOPBACK_FOR[address] ?? address)) throw new AddressDenied({ host, address })
  }
  const resolveAllowed: Resolve = async (host) => {
    const found = await resolve(host)
    for (const { address } of found) refuseIfDenied(host, address)
    return found
  }
  // The socket connects to the same addresses that were checked: a second lookup could answer differently.
  const guardedLookup: LookupFunction = (host, _, done) =>
    void resolveAllowed(host).then(
      (found) => done(null, found),
      (error) => done(error, []),
    )

  const direct = new Agent({
    ...OPTIONS,
    connect: { lookup: guardedLookup, autoSelectFamily: true, timeout: CONNECT_TIMEOUT_MS },
  })
  const proxies = new Map<string, Dispatcher>()

  const proxyAgent = (proxy: string): Dispatcher => {
    const url = URL.parse(proxy)
    if (!url) throw new Error("the proxy variable in the server's environment is not a valid URL")
    // Many proxies allow tunnels to port 443 only, so plain HTTP is forwarded.
    const agent =
      proxies.get(proxy) ?? new ProxyAgent({ ...OPTIONS, uri: url.href, token: basicAuth(url), proxyTunnel: false })
    proxies.set(proxy, agent)
    return agent
  }

  const route = async (url: URL): Promise<Dispatcher> => {
    const host = hostOf(url)
    if (isIP(host)) refuseIfDenied(host, host)
    const proxy = proxyFor(url, env)
    if (!proxy) return direct
    if (!isIP(host)) {
      // A name that does not resolve here may still resolve at the proxy.
      await resolveAllowed(host).catch((error) => {
        if (error instanceof AddressDenied) throw error
      })
    }
    return proxyAgent(proxy)
  }

  return {
    send: async (request) => send(await route(request.url), request),
    close: () => Promise.all([direct, ...proxies.values()].map((agent) => agent.destroy())),
  }
}
