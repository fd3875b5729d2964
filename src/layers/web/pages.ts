/** The live Pages: reads a bounded part of a response, and has it converted. */
import { createHash } from "node:crypto"
import { STATUS_CODES } from "node:http"
import * as Effect from "effect/Effect"
import * as FiberMap from "effect/FiberMap"
import * as Layer from "effect/Layer"
import * as Stream from "effect/Stream"
import { excerpt } from "../../domain/text/clip.ts"
import { type Format, isBinaryType, mediaTypeOf } from "../../domain/web/media.ts"
import {
  BinaryContent,
  HttpFetch,
  type HttpResponse,
  HttpStatus,
  MAX_PAGE_BYTES,
  Pages,
  type RequestOptions,
  type Visit,
  type WebPage,
} from "../../services/web.ts"
import { makeConverter } from "./converter.ts"
import { makeVisit } from "./visit.ts"

const ERROR_BODY = { bytes: 256 * 1024, wait: "1 second", characters: 1000 } as const
const HELD = { pages: 32, characters: 16 * 2 ** 20, time: "2 minutes", digests: 1024 } as const

const digestOf = ({ text }: WebPage): string => createHash("sha256").update(text).digest("base64")

/** Reads one byte past the limit, to know whether there is more. What arrived stays available after a failure. */
const reader = (response: HttpResponse, limit: number) => {
  const chunks: Array<Uint8Array> = []
  let size = 0
  return {
    run: Stream.runForEachWhile(response.body, (chunk) =>
      Effect.sync(() => {
        chunks.push(chunk)
        size += chunk.length
        return size <= limit
      }),
    ),
    source: (format: Format) => ({
      bytes: Buffer.concat(chunks.splice(0), Math.min(size, limit)),
      partial: size > limit,
      contentType: response.contentType,
      refresh: response.refresh,
      url: response.url.href,
      format,
    }),
  }
}

export const PagesLive: Layer.Layer<Pages, never, HttpFetch> = Layer.scoped(
  Pages,
  Effect.gen(function* () {
    const http = yield* HttpFetch
    const convert = yield* makeConverter
    /** Oldest first. */
    const held = new Map<string, WebPage>()
    /** Of the pages that were held, oldest first. They outlast the pages. */
    const digests = new Map<string, string>()
    const expiries = yield* FiberMap.make<string>()
    const keyOf = (url: URL, format: Format): string => `${format} ${url.href}`

    const open = Effect.fn("Pages.open")(function* (target: URL, options?: RequestOptions) {
      const response = yield* http.get(target, options)
      const { url, status } = response
      // No range was asked for, so 206 is a part that would pass for the whole.
      if (status >= 200 && status < 300 && status !== 206) return response
      // The status is the answer: a slow or broken body must not hide it.
      const { run, source } = reader(response, ERROR_BODY.bytes)
      yield* Effect.ignore(Effect.timeout(run, ERROR_BODY.wait))
      const page = yield* Effect.orElseSucceed(convert(source("text")), () => undefined)
      const body = excerpt(page?.text ?? "", ERROR_BODY.characters)
      return yield* new HttpStatus({ url, status, statusText: STATUS_CODES[status] ?? "", body })
    })

    const readOne = Effect.fnUntraced(function* (url: URL, format: Format, visit: Visit) {
      const binary = (contentType: string): BinaryContent =>
        new BinaryContent({ url, type: excerpt(mediaTypeOf(contentType), 100) })
      const source = yield* Effect.scoped(
        Effect.gen(function* () {
          const response = yield* open(url, { visit })
          if (isBinaryType(response.contentType)) return yield* binary(response.contentType)
          const { run, source } = reader(response, MAX_PAGE_BYTES)
          yield* run
          return source(format)
        }),
      )
      const page = yield* convert(source)
      if (!page) return yield* binary(source.contentType)
      const { isShell = false, refresh } = page
      return { ...page, isShell, refresh, url: new URL(source.url), partial: source.partial }
    })

    const read = Effect.fn("Pages.read")(function* (url: URL, format: Format) {
      const visit = makeVisit(url)
      let page = yield* readOne(url, format, visit)
      while (page.refresh?.replaces) {
        const next = yield* visit.follow(page.url, page.refresh.url)
        page = yield* readOne(next, format, visit)
      }
      return page
    })

    const keepDigest = (key: string, page: WebPage): void => {
      digests.set(key, digestOf(page))
      const [oldest] = digests.keys()
      if (oldest !== undefined && digests.size > HELD.digests) digests.delete(oldest)
    }

    const hasChanged = (url: URL, format: Format, page: WebPage): Effect.Effect<boolean> =>
      Effect.sync(() => {
        const digest = digests.get(keyOf(url, format))
        return digest !== undefined && digest !== digestOf(page)
      })

    const hold = Effect.fn("Pages.hold")(function* (url: URL, format: Format, page: WebPage | undefined) {
      const key = keyOf(url, format)
      held.delete(key)
      digests.delete(key)
      if (!page) return
      keepDigest(key, page)
      let size = [...held.values()].reduce((sum, { text }) => sum + text.length, page.text.length)
      for (const [oldest, { text }] of held) {
        if (size <= HELD.characters && held.size < HELD.pages) break
        held.delete(oldest)
        size -= text.length
      }
      held.set(key, page)
      yield* FiberMap.run(expiries, key, forgetLater(key))
    })

    const forgetLater = (key: string): Effect.Effect<boolean> =>
      Effect.delay(
        Effect.sync(() => held.delete(key)),
        HELD.time,
      )

    return { open, read, hold, hasChanged, held: (url, format) => Effect.sync(() => held.get(keyOf(url, format))) }
  }),
)
