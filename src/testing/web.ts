/** A network that answers from a table or a function. Reading, conversion and paging stay real. */
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Stream from "effect/Stream"
import { withoutCredentials } from "../domain/web/url.ts"
import { type WebLayer, webLayer } from "../layers/web/index.ts"
import { HttpFetch, type HttpResponse, type RequestError, RequestFailed } from "../services/web.ts"

export interface MockResponse {
  /** Default 200. */
  readonly status?: number
  /** Default text/html. */
  readonly contentType?: string
  /** The Refresh header. */
  readonly refresh?: string
  /** A stream can stall or fail part-way. */
  readonly body?: string | Uint8Array | HttpResponse["body"]
}

/** A string is an HTML page. An effect can wait or fail. Undefined fails as an unreachable host does. */
export type MockAnswer = string | MockResponse | Effect.Effect<MockResponse, RequestError> | undefined

const respond = (url: URL, response: MockResponse): HttpResponse => {
  const { status = 200, contentType = "text/html", refresh, body = "" } = response
  const content = typeof body === "string" ? Buffer.from(body) : body
  const sized =
    content instanceof Uint8Array
      ? { length: content.length, body: Stream.make(content) }
      : { length: undefined, body: content }
  return { url: withoutCredentials(url), status, contentType, refresh, ...sized }
}

/** For the harness's `layers.http`. A table's keys are full URLs. */
export const mockHttp = (answers: Readonly<Record<string, MockAnswer>> | ((url: URL) => MockAnswer)): WebLayer => {
  const find = (url: URL): MockAnswer =>
    typeof answers === "function"
      ? answers(url)
      : Object.entries(answers).find(([key]) => new URL(key).href === url.href)?.[1]
  const get = (url: URL): Effect.Effect<HttpResponse, RequestError> =>
    Effect.suspend(() => {
      const answer = find(url)
      if (answer === undefined) return Effect.fail(new RequestFailed({ url, reason: "the mock has no answer for it" }))
      if (Effect.isEffect(answer)) return Effect.map(answer, (response) => respond(url, response))
      return Effect.succeed(respond(url, typeof answer === "string" ? { body: answer } : answer))
    })
  return webLayer(Layer.succeed(HttpFetch, { get }))
}
