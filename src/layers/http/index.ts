import * as Layer from "effect/Layer"

export const HttpFetchLive = Layer.empty
