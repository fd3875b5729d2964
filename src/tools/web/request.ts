/** What the three web tools share: the URL and the deadline. */
import * as Effect from "effect/Effect"
import { excerpt } from "../../domain/text/clip.ts"
import { isSamePage, isWebUrl, withoutCredentials } from "../../domain/web/url.ts"
import { InvalidArguments } from "../../mcp/tool.ts"
import { FetchTimedOut, MAX_TIMEOUT } from "../../services/web.ts"

/** A loopback address with no scheme means http. For other hosts, that guess could send secrets unencrypted. */
const LOCAL = /^(?:localhost|127(?:\.\d+){3}|0\.0\.0\.0|\[::1\])(?::\d+)?(?:[/?#]|$)/i

export const parseUrl = (text: string): Effect.Effect<URL, InvalidArguments> => {
  const url = URL.parse(LOCAL.test(text) ? `http://${text}` : text)
  if (url && isWebUrl(url)) return Effect.succeed(url)
  // The URL is not quoted: it may hold a password. In "token:secret@host", what parses as a scheme is a user name.
  const scheme = url && (/^[^/]*@/.test(url.href) ? "…" : excerpt(url.protocol.slice(0, -1), 20))
  const fault = scheme ? `unsupported url scheme "${scheme}"` : "invalid url"
  return new InvalidArguments({ problem: `${fault}: give a full URL that starts with http:// or https://.` })
}

export const wasRedirected = (asked: URL, reached: URL): boolean =>
  !isSamePage(withoutCredentials(asked).href, reached.href)

export const withTimeout = <A, E, R>(
  work: Effect.Effect<A, E, R>,
  url: URL,
  timeout: number,
): Effect.Effect<A, E | FetchTimedOut, R> => {
  const seconds = Math.min(timeout, MAX_TIMEOUT)
  return Effect.timeoutFail(work, { duration: seconds * 1000, onTimeout: () => new FetchTimedOut({ url, seconds }) })
}
