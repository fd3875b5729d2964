import * as Layer from "effect/Layer"

export const SearchLive = Layer.empty
