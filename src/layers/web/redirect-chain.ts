/** The cookies, credentials and count of one call's redirects. Nothing of it outlives the call. */
import * as Effect from "effect/Effect"
import type { CookieJar } from "tough-cookie"
import { excerpt } from "../../domain/text/clip.ts"
import { isWebUrl, withoutCredentials } from "../../domain/web/url.ts"
import { BadRedirect, type RedirectChain } from "../../services/web.ts"

const MAX_REDIRECTS = 20
/** Near the limits of browsers. */
const COOKIES = { perResponse: 180, bytes: 4096 } as const

const makeCookies = (): Pick<RedirectChain, "keepCookies" | "cookiesFor"> => {
  // They wait here until another request follows, so that a call without redirects never loads the library.
  const received: Array<{ readonly header: string; readonly from: URL }> = []
  let jar: CookieJar | undefined

  const keepCookies: RedirectChain["keepCookies"] = (from, headers) => {
    const allowed = headers.filter((header) => header.length <= COOKIES.bytes).slice(0, COOKIES.perResponse)
    for (const header of allowed) received.push({ header, from })
  }

  const cookieHeader = async (url: URL): Promise<string> => {
    if (!jar && received.length === 0) return ""
    jar ??= new (await import("tough-cookie")).CookieJar()
    for (const { header, from } of received.splice(0)) await jar.setCookie(header, from, { ignoreError: true })
    return jar.getCookieString(url.href)
  }

  return { keepCookies, cookiesFor: (url) => Effect.promise(() => cookieHeader(url)) }
}

export const makeRedirectChain = (first: URL): RedirectChain => {
  let redirects = 0
  let latest = first

  const follow = Effect.fnUntraced(function* (from: URL, location: string) {
    redirects++
    if (redirects > MAX_REDIRECTS) {
      const problem = `too many redirects (over ${MAX_REDIRECTS}), probably a loop`
      return yield* new BadRedirect({ url: first, problem })
    }
    const next = URL.parse(location, withoutCredentials(from).href)
    if (!next) return yield* new BadRedirect({ url: from, problem: "its target is an invalid url" })
    if (!isWebUrl(next)) {
      const problem = `unsupported url scheme "${excerpt(next.protocol.slice(0, -1), 20)}"`
      return yield* new BadRedirect({ url: from, problem })
    }
    if (next.origin === latest.origin && !next.username) {
      next.username = latest.username
      next.password = latest.password
    }
    latest = next
    return next
  })

  return { follow, ...makeCookies() }
}
