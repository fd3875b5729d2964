/** How URLs are shown, and which proxy carries them. */
import { isIP } from "node:net"
import { unescape as percentDecode } from "node:querystring"
import { excerpt } from "../text/clip.ts"
import { inRanges, isCidr } from "./cidr.ts"

export const withoutCredentials = (url: URL): URL => Object.assign(new URL(url), { username: "", password: "" })

export const basicAuth = ({ username, password }: URL): string | undefined =>
  username || password ? `Basic ${Buffer.from(percentDecode(`${username}:${password}`)).toString("base64")}` : undefined

/** For error messages. The query is left out too: signed links carry their secret there. */
export const describeUrl = (url: URL): string => excerpt(url.origin + url.pathname, 200)

/** Whether two absolute addresses differ at most in their fragments. */
export const isSamePage = (a: string, b: string): boolean => a.split("#", 1)[0] === b.split("#", 1)[0]

/** A link to a place in its own page needs only its fragment. */
export const shortenSamePage = (link: string, page: string): string =>
  link.includes("#") && isSamePage(link, page) ? link.slice(link.indexOf("#")) : link

/** The host name, or the address without its brackets. */
export const hostOf = (url: URL): string => url.hostname.replace(/^\[|\]$/g, "")

const exempts = (entry: string, url: URL): boolean => {
  const [, name = entry, port] = /^\[(.+)\](?::(\d+))?$/.exec(entry) ?? /^([^:]+):(\d+)$/.exec(entry) ?? []
  if (port && port !== (url.port || (url.protocol === "https:" ? "443" : "80"))) return false
  const host = hostOf(url).replace(/\.$/, "")
  if (isCidr(name)) return isIP(host) !== 0 && inRanges([name])(host)
  return name === "*" || `.${host}`.endsWith(`.${name.replace(/^\*?\.|\.$/g, "")}`)
}

/** The proxy that the environment names for a URL, by curl's rules. */
export const proxyFor = (url: URL, env: Readonly<Record<string, string>>): string | undefined => {
  const read = (name: string): string => (env[name] || env[name.toUpperCase()] || "").trim()
  const proxy = read(`${url.protocol.slice(0, -1)}_proxy`) || read("all_proxy")
  const exempt =
    read("no_proxy")
      .toLowerCase()
      .match(/[^\s,]+/g) ?? []
  if (!proxy || exempt.some((entry) => exempts(entry, url))) return undefined
  return proxy.includes("://") ? proxy : `http://${proxy}`
}

export const isWebUrl = (url: URL): boolean => url.protocol === "http:" || url.protocol === "https:"
