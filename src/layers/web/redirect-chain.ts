/** The cookies, credentials and count of one call's redirects. Nothing of it outlives the call. */
import * as Effect from "effect/Effect"
import type { CookieJar } from "tough-cookie"
import { excerpt } from "../../domain/text/clip.ts"
import { isWebUrl } from "../../domain/web/url.ts"
import { BadRedirect, type HttpResponse, type RedirectChain } from "../../services/web.ts"

const MAX_REDIRECTS = 20
/** Near the limits of browsers. */
const COOKIES = { perResponse: 180, bytes: 4096 } as const

export const makeRedirectChain = (first: URL): RedirectChain => {
  let redirects = 0
  let latest = first
  let jar: CookieJar | undefined

  const follow = Effect.fnUntraced(function* ({ url: from, cookies = [] }: HttpResponse, location: string) {
    redirects++
    if (redirects > MAX_REDIRECTS) {
      const problem = `too many redirects (over ${MAX_REDIRECTS}), probably a loop`
      return yield* new BadRedirect({ url: first, problem })
    }
    const next = URL.parse(location, from.href)
    if (!next) return yield* new BadRedirect({ url: from, problem: "its target is an invalid url" })
    if (!isWebUrl(next)) {
      const problem = `unsupported url scheme "${excerpt(next.protocol.slice(0, -1), 20)}"`
      return yield* new BadRedirect({ url: from, problem })
    }
    if (next.origin === latest.origin && !next.username) {
      next.username = latest.username
      next.password = latest.password
    }
    // As in a browser, the fragment lasts until a redirect gives another.
    if (!location.includes("#")) next.hash = from.hash
    latest = next
    for (const header of cookies.filter(({ length }) => length <= COOKIES.bytes).slice(0, COOKIES.perResponse)) {
      jar ??= new (yield* Effect.promise(() => import("tough-cookie"))).CookieJar()
      jar.setCookieSync(header, from, { ignoreError: true })
    }
    return next
  })

  return { follow, cookiesFor: (url) => jar?.getCookieStringSync(url.href) || undefined }
}
