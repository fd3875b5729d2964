/** The live HttpFetch: follows redirects hop by hop, so that each is checked and gets only its own credentials and cookies. */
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
import type { Client, Resolve } from "./client.ts"
import { makeVisit } from "./visit.ts"

const REDIRECTS: ReadonlySet<number> = new Set([301, 302, 303, 307, 308])

const reasonOf = (error: unknown): string => {
  // A host with several addresses fails with one error for each, and no message of its own.
  if (error instanceof AggregateError) return error.errors.map(reasonOf).join(", ")
  return excerpt(error instanceof Error ? error.message : String(error), 300)
}

/** `resolve` stands in for the system's name lookup. */
export const makeNetworkLayer = (resolve?: Resolve): Layer.Layer<HttpFetch, never, Settings> =>
  Layer.scoped(
    HttpFetch,
    Effect.gen(function* () {
      const settings = yield* Settings
      let loading: Promise<Client> | undefined
      const client = (): Promise<Client> => {
        loading ??= import("./client.ts").then(({ makeClient }) => makeClient(settings, resolve))
        return loading
      }
      yield* Effect.addFinalizer(() => Effect.ignore(Effect.tryPromise(async () => (await loading)?.close())))

      const get = Effect.fn("HttpFetch.get")(function* (first: URL, options: RequestOptions = {}) {
        const { signal } = yield* Effect.acquireRelease(
          Effect.sync(() => new AbortController()),
          (controller) => Effect.sync(() => controller.abort()),
        )
        const visit = options.visit ?? makeVisit(first)
        let next = first
        while (true) {
          const url = next
          const cookie = yield* visit.cookiesFor(url)
          const reply = yield* Effect.tryPromise({
            try: async () => (await client()).request(url, options, cookie, signal),
            catch: (error) =>
              error instanceof AddressDenied ? error : new RequestFailed({ url, reason: reasonOf(error) }),
          })
          visit.keepCookies(url, reply.cookies)
          if (!REDIRECTS.has(reply.status) || reply.location === undefined) {
            return {
              url: withoutCredentials(url),
              status: reply.status,
              contentType: reply.contentType,
              refresh: reply.refresh,
              length: reply.length,
              // Not Stream.fromAsyncIterable: its clean-up waits for the pending read, which a silent server never ends.
              body: Stream.repeatEffectOption(
                Effect.tryPromise({
                  try: () => reply.body.next(),
                  catch: (error) => Option.some(new TransferFailed({ url, reason: reasonOf(error) })),
                }).pipe(
                  Effect.flatMap((step) => (step.done ? Effect.fail(Option.none()) : Effect.succeed(step.value))),
                ),
              ),
            } satisfies HttpResponse
          }
          reply.discard()
          next = yield* visit.follow(url, reply.location)
        }
      })

      return { get }
    }),
  )
