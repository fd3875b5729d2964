/** Who may reach a server: bearer tokens, and the checks that keep web pages out. */
import { hash, timingSafeEqual } from "node:crypto"
import type { IncomingMessage, ServerResponse } from "node:http"

export const isLoopback = (host: string): boolean => /^(localhost|127(\.\d{1,3}){3}|::1|\[::1\])$/i.test(host)

export const CHALLENGE = { "www-authenticate": 'Bearer realm="bezalel"' }

export const bearerToken = (request: IncomingMessage): string | undefined =>
  /^Bearer +(.+)$/i.exec(request.headers.authorization ?? "")?.[1]

/** Compares in constant time, whatever the lengths. */
export const tokenMatcher = (expected: string): ((given: string | undefined) => boolean) => {
  const digest = hash("sha256", expected, "buffer")
  return (given) => given !== undefined && timingSafeEqual(digest, hash("sha256", given, "buffer"))
}

/** Programs send no `Origin`. A page must come from this server's own loopback origin or an allowed one. */
export const originAllowed = (
  origin: string | undefined,
  port: number | undefined,
  allowed: ReadonlyArray<string>,
): boolean =>
  origin === undefined ||
  allowed.includes(origin) ||
  allowed.includes("*") ||
  ["localhost", "127.0.0.1", "[::1]"].some((host) => origin === `http://${host}:${port}`)

/** A page whose own name has been pointed at 127.0.0.1 (DNS rebinding) still sends that name in `Host`. */
export const hostIsLocal = (host: string | undefined): boolean =>
  host === undefined || isLoopback(host.replace(/:\d+$/, ""))

/** Lets a browser show an allowed page the answer. True if the request was a preflight, which carries no token. */
export const answerCors = ({ headers, method }: IncomingMessage, response: ServerResponse): boolean => {
  if (headers.origin === undefined) return false
  response.setHeader("access-control-allow-origin", headers.origin).setHeader("vary", "origin")
  response.setHeader("access-control-expose-headers", "mcp-session-id")
  if (method !== "OPTIONS") return false
  // A client that was given a session sends DELETE at its end, and must be able to read the 405.
  response.setHeader("access-control-allow-methods", "GET, POST, DELETE")
  response.writeHead(204, { "access-control-allow-headers": headers["access-control-request-headers"] ?? "" }).end()
  return true
}
