/** The live HttpFetch. It follows redirects itself, so that each is checked and gets only its own credentials. */
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Option from "effect/Option"
import * as Stream from "effect/Stream"
import { excerpt } from "../../domain/text/clip.ts"
import { withoutCredentials } from "../../domain/web/url.ts"
import { Settings } from "../../services/settings.ts"
import {
  AddressDenied,
  HttpFetch,
  type HttpResponse,
  RequestFailed,
  type RequestOptions,
  TransferFailed,
} from "../../services/web.ts"
import type { Client, Reply, Resolve } from "./client.ts"
import { makeRedirectChain } from "./redirect-chain.ts"

const REDIRECTS: ReadonlySet<number> = new Set([301, 302, 303, 307, 308])

const reasonOf = (error: unknown): string => {
  // A host with several addresses fails with one error for each, and no message of its own.
  if (error instanceof AggregateError) return error.errors.map(reasonOf).join(", ")
  return excerpt(error instanceof Error ? error.message : String(error), 300)
}

const toResponse = (url: URL, { status, contentType, refresh, length, body }: Reply): HttpResponse => {
  // Not Stream.fromAsyncIterable: its clean-up waits for the pending read, which a silent server never ends.
  const nextChunk = Effect.tryPromise({
    try: () => body.next(),
    catch: (cause) => Option.some(new TransferFailed({ url, reason: reasonOf(cause), cause })),
  }).pipe(Effect.flatMap((step) => (step.done ? Effect.fail(Option.none()) : Effect.succeed(step.value))))
  const chunks = Stream.repeatEffectOption(nextChunk)
  return { url: withoutCredentials(url), status, contentType, refresh, length, body: chunks }
}

const makeNetwork = Effect.fnUntraced(function* (resolve: Resolve | undefined) {
  const settings = yield* Settings
  let client: Promise<Client> | undefined
  const loadClient = (): Promise<Client> => {
    client ??= import("./client.ts").then(({ makeClient }) => makeClient(settings, resolve))
    return client
  }
  yield* Effect.addFinalizer(() => Effect.ignore(Effect.tryPromise(async () => (await client)?.close())))

  const get = Effect.fn("HttpFetch.get")(function* (first: URL, options: RequestOptions = {}) {
    const { chain = makeRedirectChain(first), saveAs } = options
    const controller = new AbortController()
    yield* Effect.addFinalizer(() => Effect.sync(() => controller.abort()))
    let url = first
    while (true) {
      const request = { url, saveAs, cookie: yield* chain.cookiesFor(url), signal: controller.signal }
      const reply = yield* Effect.tryPromise({
        try: async () => (await loadClient()).send(request),
        catch: (cause) =>
          cause instanceof AddressDenied ? cause : new RequestFailed({ url, reason: reasonOf(cause), cause }),
      })
      chain.keepCookies(url, reply.cookies)
      if (!REDIRECTS.has(reply.status) || reply.location === undefined) return toResponse(url, reply)
      reply.discard()
      url = yield* chain.follow(url, reply.location)
    }
  })

  return HttpFetch.of({ get })
})

/** `resolve` replaces the system's name lookup. */
export const makeNetworkLayer = (resolve?: Resolve): Layer.Layer<HttpFetch, never, Settings> =>
  Layer.scoped(HttpFetch, makeNetwork(resolve))
