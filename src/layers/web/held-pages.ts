/**
 * Keeps long pages for a short while, so that their parts all come from one version. Effect's Cache does not fit: it
 * has no limit on size, and keeps an expired page in memory until that is asked for.
 */
import { createHash } from "node:crypto"
import * as Effect from "effect/Effect"
import * as FiberMap from "effect/FiberMap"
import type * as Scope from "effect/Scope"
import type { View } from "../../domain/web/page.ts"
import type { Pages, WebPage } from "../../services/web.ts"

const MAX_PAGES = 32
const MAX_CHARACTERS = 16 * 2 ** 20
const MAX_DIGESTS = 1024
const LIFETIME = "2 minutes"

type HeldPages = Pick<Pages["Type"], "hold" | "held" | "hasChanged">

const keyOf = (url: URL, { format, wholePage = false }: View): string => `${format} ${wholePage} ${url.href}`
const digestOf = ({ text }: WebPage): string => createHash("sha256").update(text).digest("base64")

const dropOldestWhile = (map: Map<string, unknown>, isTooLarge: () => boolean): void => {
  for (const key of map.keys()) if (isTooLarge()) map.delete(key)
}

export const makeHeldPages: Effect.Effect<HeldPages, never, Scope.Scope> = Effect.gen(function* () {
  const pages = new Map<string, WebPage>()
  /** They are kept after their pages have expired. */
  const digests = new Map<string, string>()
  const timers = yield* FiberMap.make<string>()
  const characters = (): number => [...pages.values()].reduce((sum, { text }) => sum + text.length, 0)

  const hold = Effect.fn("Pages.hold")(function* (url: URL, view: View, page: WebPage | undefined) {
    const key = keyOf(url, view)
    pages.delete(key)
    digests.delete(key)
    if (!page) return
    dropOldestWhile(pages, () => pages.size >= MAX_PAGES || characters() + page.text.length > MAX_CHARACTERS)
    dropOldestWhile(digests, () => digests.size >= MAX_DIGESTS)
    pages.set(key, page)
    digests.set(key, digestOf(page))
    const expire = Effect.sync(() => pages.delete(key))
    yield* FiberMap.run(timers, key, Effect.delay(expire, LIFETIME))
  })

  return {
    hold,
    held: (url, view) => Effect.sync(() => pages.get(keyOf(url, view))),
    hasChanged: (url, view, page) =>
      Effect.sync(() => {
        const digest = digests.get(keyOf(url, view))
        return digest !== undefined && digest !== digestOf(page)
      }),
  }
})
