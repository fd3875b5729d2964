/** The web services together. */
import * as Layer from "effect/Layer"
import type { Settings } from "../../services/settings.ts"
import type { HttpFetch, Pages } from "../../services/web.ts"
import { makeNetworkLayer } from "./network.ts"
import { PagesLive } from "./pages.ts"

export type WebLayer = Layer.Layer<HttpFetch | Pages, never, Settings>

/** The real reading and conversion of pages, over any network. */
export const webLayer = (network: Layer.Layer<HttpFetch, never, Settings>): WebLayer =>
  Layer.provideMerge(PagesLive, network)

export const HttpFetchLive: WebLayer = webLayer(makeNetworkLayer())
