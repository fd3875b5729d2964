/** `bezalel plane`: runs the plane until it is told to stop. */
import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import * as ExecutionStrategy from "effect/ExecutionStrategy"
import * as Layer from "effect/Layer"
import * as Option from "effect/Option"
import * as Scope from "effect/Scope"
import { keepHeapSmall } from "../../cli/heap.ts"
import { loggingLayer } from "../../cli/logging.ts"
import type { Inputs } from "../../cli/sources.ts"
import { findMetricsToken, findToken, hideTokenFlags } from "../../cli/token.ts"
import { tracingLayer } from "../../cli/tracing.ts"
import { listen } from "../../mcp/http-server.ts"
import { version } from "../../version.ts"
import { planeLayer } from "../layers/plane.ts"
import { makeRouter, type Router } from "../router.ts"
import { storedAdminToken } from "./admin-token.ts"
import { loadPlaneConfig, type PlaneConfig } from "./settings.ts"

const run = Effect.fnUntraced(function* ({ given, port, suspect, settings: settingsAt }: PlaneConfig, cwd: string) {
  const admin = yield* findToken("admin-token", given, cwd)
  hideTokenFlags(given)
  const host = given.values.host ?? (admin && !suspect ? undefined : "127.0.0.1")
  if (suspect) yield* Effect.logWarning(`using ${suspect}, found in the current folder: the default host is loopback`)

  // The settings hold the port, so it is bound first, and early requests wait for the router.
  const router = yield* Deferred.make<Router>()
  const ready = Effect.runPromise(router)
  const drain = Effect.flatMap(
    Deferred.poll(router),
    Option.match({ onNone: () => Effect.void, onSome: Effect.flatMap((built) => built.drain) }),
  )
  const listening = yield* Scope.fork(yield* Effect.scope, ExecutionStrategy.sequential)
  const bound = yield* Scope.extend(
    listen({ host, port }, async (request, response) => (await ready).handle(request, response), drain),
    listening,
  )
  const settings = settingsAt(bound.port)
  const adminToken = admin?.token ?? (yield* storedAdminToken(settings.stateDir))
  const access = {
    allowedOrigins: given.values["allowed-origins"] ?? [],
    metricsToken: yield* findMetricsToken(given, cwd, adminToken),
  }
  const services = yield* Layer.build(planeLayer(settings, adminToken))
  yield* Deferred.succeed(router, yield* Effect.provide(makeRouter(access), services))
  // Calls drain while the services are still there.
  yield* Effect.addFinalizer((exit) => Scope.close(listening, exit))

  keepHeapSmall()
  const url = `http://${bound.family === "IPv6" ? `[${bound.address}]` : bound.address}:${bound.port}/mcp`
  yield* Effect.logInfo("listening", { url, version, stateDir: settings.stateDir })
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
