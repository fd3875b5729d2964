/** What the three web tools share: the URL and the deadline. */
import * as Effect from "effect/Effect"
import { excerpt } from "../../domain/text/clip.ts"
import { isWebUrl } from "../../domain/web/url.ts"
import { FetchTimedOut, InvalidUrl } from "../../services/web.ts"

export const MAX_TIMEOUT = 600

/** A loopback address with no scheme means http. For other hosts, that guess could send secrets unencrypted. */
const LOCAL = /^(?:localhost|127(?:\.\d+){3}|0\.0\.0\.0|\[::1\])(?::\d+)?(?:[/?#]|$)/i

export const parseUrl = (text: string): Effect.Effect<URL, InvalidUrl> => {
  const url = URL.parse(LOCAL.test(text) ? `http://${text}` : text)
  if (url && isWebUrl(url)) return Effect.succeed(url)
  if (!url) return Effect.fail(new InvalidUrl({}))
  // In "token:secret@host", what parses as a scheme is a user name.
  const scheme = /^[^/]*@/.test(url.href) ? "…" : excerpt(url.protocol.slice(0, -1), 20)
  return Effect.fail(new InvalidUrl({ scheme }))
}

export const withTimeout = <A, E, R>(
  work: Effect.Effect<A, E, R>,
  url: URL,
  timeout: number,
): Effect.Effect<A, E | FetchTimedOut, R> => {
  const seconds = Math.min(timeout, MAX_TIMEOUT)
  const onTimeout = (): FetchTimedOut => new FetchTimedOut({ url, seconds, max: MAX_TIMEOUT })
  return Effect.timeoutFail(work, { duration: seconds * 1000, onTimeout })
}
