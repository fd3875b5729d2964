/** `bezalel plane`: runs the plane until it is told to stop. */
import * as Effect from "effect/Effect"
import { httpAddress } from "../../cli/address.ts"
import { keepHeapSmall } from "../../cli/heap.ts"
import { loggingLayer } from "../../cli/logging.ts"
import type { Inputs } from "../../cli/sources.ts"
import { findMetricsToken, findToken, hideTokenFlags } from "../../cli/token.ts"
import { tracingLayer } from "../../cli/tracing.ts"
import { version } from "../../version.ts"
import { servePlane } from "../serve-http.ts"
import { storedAdminToken } from "./admin-token.ts"
import { loadPlaneConfig, type PlaneConfig } from "./settings.ts"

const run = Effect.fnUntraced(function* (
  { given, port, untrustedFile, settings: settingsAt }: PlaneConfig,
  cwd: string,
) {
  const admin = yield* findToken("admin-token", given, cwd)
  hideTokenFlags(given)
  const host = given.values.host ?? (admin && !untrustedFile ? undefined : "127.0.0.1")
  if (untrustedFile)
    yield* Effect.logWarning(`using ${untrustedFile}, found in the current folder: the default host is loopback`)

  const optionsFor = Effect.fnUntraced(function* (boundPort: number) {
    const settings = settingsAt(boundPort)
    const adminToken = admin?.token ?? (yield* storedAdminToken(settings.stateDir))
    const metricsToken = yield* findMetricsToken(given, cwd, adminToken)
    return { settings, adminToken, metricsToken, allowedOrigins: given.values["allowed-origins"] ?? [] }
  })
  const bound = yield* servePlane({ host, port }, optionsFor)
  keepHeapSmall()
  const url = `${httpAddress(bound.address, bound.port)}/mcp`
  yield* Effect.logInfo("listening", { url, version, stateDir: settingsAt(bound.port).stateDir })
  yield* Effect.onInterrupt(Effect.never, () => Effect.logInfo("shutting down"))
})

export const serve = Effect.fnUntraced(function* (inputs: Inputs) {
  const config = yield* loadPlaneConfig(inputs, { tokens: true })
  yield* run(config, inputs.cwd).pipe(
    Effect.scoped,
    Effect.provide(tracingLayer(inputs.env)),
    Effect.provide(loggingLayer(config.given.values)),
  )
})
