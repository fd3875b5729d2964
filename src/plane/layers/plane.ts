/** The composition of the plane. */
import { join } from "node:path"
import * as Layer from "effect/Layer"
import { tokenMatcher } from "../../mcp/auth.ts"
import { memoryLayer } from "../../memory/layers/memory.ts"
import type { StorageError } from "../../services/storage-errors.ts"
import type { RouteServices } from "../http/route.ts"
import { Admin } from "../services/admin.ts"
import { PlaneSettings } from "../services/settings.ts"
import type { GatewayServices } from "../tools/gateway.ts"
import { AgentsLive } from "./agents.ts"
import { AuditLive } from "./audit.ts"
import { ConnectionsLive } from "./connections/index.ts"
import { OperatorAudit } from "./operator-audit.ts"
import { PlaneStoreLive } from "./store.ts"
import { TenureLive } from "./tenure.ts"
import { UsageLive } from "./usage/index.ts"
import { WorkspacesLive } from "./workspaces/index.ts"

export const planeLayer = (
  settings: PlaneSettings["Type"],
  adminToken: string,
): Layer.Layer<RouteServices | GatewayServices, StorageError> =>
  OperatorAudit.pipe(
    Layer.provideMerge(
      Layer.mergeAll(
        AgentsLive,
        TenureLive,
        WorkspacesLive,
        ConnectionsLive,
        memoryLayer({ root: join(settings.stateDir, "memory") }),
        Layer.succeed(Admin, { accepts: tokenMatcher(adminToken) }),
      ),
    ),
    Layer.provideMerge(UsageLive),
    Layer.provideMerge(AuditLive),
    Layer.provideMerge(PlaneStoreLive),
    Layer.provideMerge(Layer.succeed(PlaneSettings, settings)),
  )
