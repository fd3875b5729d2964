import * as Layer from "effect/Layer"

export const LspPoolLive = Layer.empty
