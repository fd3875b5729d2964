/** The live HttpFetch. It follows redirects itself, so that each is checked and gets only its own credentials. */
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Option from "effect/Option"
import * as Stream from "effect/Stream"
import type { Dispatcher } from "undici"
import { excerpt } from "../../domain/text/clip.ts"
import { basicAuth, withoutCredentials } from "../../domain/web/url.ts"
import { Settings } from "../../services/settings.ts"
import { AddressDenied, HttpFetch, type HttpResponse, RequestFailed, TransferFailed } from "../../services/web.ts"
import { version } from "../../version.ts"
import { ACCEPTED_CODINGS, codingsToUndo, decompress } from "./decompress.ts"
import { makeRedirectChain } from "./redirect-chain.ts"
import type { Resolve, Router } from "./router.ts"

const REDIRECTS: ReadonlySet<number> = new Set([301, 302, 303, 307, 308])

const reasonOf = (error: unknown): string => {
  // A host with several addresses fails with one error for each, and no message of its own.
  if (error instanceof AggregateError) return error.errors.map(reasonOf).join(", ")
  return excerpt(error instanceof Error ? error.message : String(error), 300)
}

/** For a header that holds an address. Headers are read as Latin-1, and servers send UTF-8. */
const escapeBytes = (header: string | undefined): string | undefined =>
  header?.replace(/[\x80-\xff]/g, (byte) => `%${byte.charCodeAt(0).toString(16).toUpperCase()}`)

const valuesOf = ({ headers }: Dispatcher.ResponseData, name: string): Array<string> => [headers[name] ?? []].flat()

const toResponse = (url: URL, reply: Dispatcher.ResponseData, saveAs: string | undefined): HttpResponse => {
  const contentType = valuesOf(reply, "content-type").at(-1) ?? ""
  const codings = codingsToUndo(valuesOf(reply, "content-encoding").join(), contentType, url, saveAs)
  const [length] = valuesOf(reply, "content-length")
  const body = decompress(reply.body, codings)
  // Not Stream.fromAsyncIterable: its clean-up waits for the pending read, which a silent server never ends.
  const nextChunk = Effect.tryPromise({
    try: () => body.next(),
    catch: (cause) => Option.some(new TransferFailed({ url, reason: reasonOf(cause), cause })),
  }).pipe(Effect.flatMap((step) => (step.done ? Effect.fail(Option.none()) : Effect.succeed(step.value))))
  return {
    url: withoutCredentials(url),
    status: reply.statusCode,
    contentType,
    refresh: escapeBytes(valuesOf(reply, "refresh")[0]),
    cookies: valuesOf(reply, "set-cookie"),
    length: length && codings.length === 0 ? Number(length) : undefined,
    body: Stream.repeatEffectOption(nextChunk),
  }
}

const makeNetwork = Effect.fnUntraced(function* (resolve: Resolve | undefined) {
  const settings = yield* Settings
  let router: Promise<Router> | undefined
  yield* Effect.addFinalizer(() => Effect.ignore(Effect.tryPromise(async () => (await router)?.close())))

  const get: HttpFetch["Type"]["get"] = Effect.fn("HttpFetch.get")(function* (url, options = {}) {
    const { chain = makeRedirectChain(url), saveAs } = options
    const controller = new AbortController()
    yield* Effect.addFinalizer(() => Effect.sync(() => controller.abort()))
    const headers = {
      "user-agent": `bezalel/${version}`,
      accept: "*/*",
      "accept-encoding": saveAs === undefined ? ACCEPTED_CODINGS : "identity",
      authorization: basicAuth(url),
      cookie: chain.cookiesFor(url),
    }
    const reply = yield* Effect.tryPromise({
      try: async () => {
        router ??= import("./router.ts").then(({ makeRouter }) => makeRouter(settings, resolve))
        const dispatcher = await (await router).route(url)
        const path = url.pathname + url.search
        const reply = await dispatcher.request({
          method: "GET",
          origin: url.origin,
          path,
          headers,
          signal: controller.signal,
        })
        // A reader gets the error from the stream's state. Without a reader, it would be thrown.
        reply.body.on("error", () => {})
        return reply
      },
      catch: (cause) =>
        cause instanceof AddressDenied ? cause : new RequestFailed({ url, reason: reasonOf(cause), cause }),
    })
    const response = toResponse(url, reply, saveAs)
    const location = escapeBytes(valuesOf(reply, "location")[0])
    if (!REDIRECTS.has(response.status) || location === undefined) return response
    reply.body.destroy()
    return yield* get(yield* chain.follow(response, location), { chain, saveAs })
  })

  return HttpFetch.of({ get })
})

/** `resolve` replaces the system's name lookup. */
export const makeNetworkLayer = (resolve?: Resolve): Layer.Layer<HttpFetch, never, Settings> =>
  Layer.scoped(HttpFetch, makeNetwork(resolve))
