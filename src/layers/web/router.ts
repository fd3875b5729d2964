/** Chooses the way to a URL, direct or through a proxy, and refuses denied addresses. Loaded on first use. */
import type { LookupAddress } from "node:dns"
import { lookup } from "node:dns/promises"
import { isIP, type LookupFunction } from "node:net"
import { Agent, type Dispatcher, ProxyAgent } from "undici"
import { inRanges } from "../../domain/web/cidr.ts"
import { basicAuth, hostOf, proxyFor } from "../../domain/web/url.ts"
import type { SidecarSettings } from "../../services/settings.ts"
import { AddressDenied } from "../../services/web.ts"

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

export interface Router {
  readonly route: (url: URL) => Promise<Dispatcher>
  readonly close: () => Promise<unknown>
}

export const makeRouter = (
  { fetchDeny, env }: SidecarSettings,
  resolve: Resolve = (host) => lookup(host, { all: true }),
): Router => {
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
    const proxyUrl = URL.parse(proxy)
    if (!proxyUrl) throw new Error("the proxy variable in the server's environment is not a valid URL")
    // Many proxies allow tunnels to port 443 only, so plain HTTP is forwarded.
    const options = { ...OPTIONS, uri: proxyUrl.href, token: basicAuth(proxyUrl), proxyTunnel: false }
    const agent = proxies.get(proxy) ?? new ProxyAgent(options)
    proxies.set(proxy, agent)
    return agent
  }

  return { route, close: () => Promise.all([direct, ...proxies.values()].map((agent) => agent.destroy())) }
}
