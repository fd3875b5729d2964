/** The composition of the plane. */
import { join } from "node:path"
import * as Layer from "effect/Layer"
import type { StorageError } from "../../domain/errors/storage.ts"
import { memoryLayer } from "../../memory/layers/memory.ts"
import type { PlaneServices } from "../services/index.ts"
import { PlaneSettings } from "../services/settings.ts"
import { adminLayer } from "./admin.ts"
import { AgentsLive } from "./agents.ts"
import { AuditLive } from "./audit.ts"
import { ConnectionsLive } from "./connections/index.ts"
import { SessionsLive } from "./sessions.ts"
import { PlaneStoreLive } from "./store.ts"
import { TokenGuardLive } from "./token-guard.ts"
import { UsageLive } from "./usage/index.ts"
import { WorkspacesLive } from "./workspaces/index.ts"

export const planeLayer = (
  settings: PlaneSettings["Type"],
  adminToken: string,
): Layer.Layer<PlaneServices, StorageError> =>
  Layer.mergeAll(
    AgentsLive,
    SessionsLive,
    TokenGuardLive,
    WorkspacesLive,
    ConnectionsLive,
    UsageLive,
    memoryLayer({ root: join(settings.stateDir, "memory") }),
    adminLayer(adminToken),
  ).pipe(
    Layer.provideMerge(AuditLive),
    Layer.provideMerge(PlaneStoreLive),
    Layer.provideMerge(Layer.succeed(PlaneSettings, settings)),
  )
