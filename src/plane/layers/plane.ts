/** The composition of the plane. */
import { join } from "node:path"
import * as Layer from "effect/Layer"
import type { StorageError } from "../../domain/errors/storage.ts"
import { memoryLayer } from "../../memory/layers/memory.ts"
import type { Memory } from "../../memory/services/memory.ts"
import type { Admin } from "../services/admin.ts"
import type { Agents, TokenGuard } from "../services/agents.ts"
import type { Approvals } from "../services/approvals.ts"
import type { Audit } from "../services/audit.ts"
import type { Connections } from "../services/connections.ts"
import type { Sessions } from "../services/sessions.ts"
import { PlaneSettings } from "../services/settings.ts"
import type { Usage } from "../services/usage.ts"
import type { Workspaces } from "../services/workspaces.ts"
import { adminLayer } from "./admin.ts"
import { AgentsLive } from "./agents.ts"
import { AuditLive } from "./audit.ts"
import { ConnectionsLive } from "./connections/index.ts"
import { OperatorAudit } from "./operator-audit.ts"
import { SessionsLive } from "./sessions.ts"
import { PlaneStoreLive } from "./store.ts"
import { TokenGuardLive } from "./token-guard.ts"
import { UsageLive } from "./usage/index.ts"
import { WorkspacesLive } from "./workspaces/index.ts"

type PlaneServices =
  Admin | Agents | Approvals | Audit | Connections | Memory | Sessions | TokenGuard | Usage | Workspaces

export const planeLayer = (
  settings: PlaneSettings["Type"],
  adminToken: string,
): Layer.Layer<PlaneServices | PlaneSettings, StorageError> =>
  OperatorAudit.pipe(
    Layer.provideMerge(
      Layer.mergeAll(
        AgentsLive,
        SessionsLive,
        TokenGuardLive,
        WorkspacesLive,
        ConnectionsLive,
        memoryLayer({ root: join(settings.stateDir, "memory") }),
        adminLayer(adminToken),
      ),
    ),
    Layer.provideMerge(UsageLive),
    Layer.provideMerge(AuditLive),
    Layer.provideMerge(PlaneStoreLive),
    Layer.provideMerge(Layer.succeed(PlaneSettings, settings)),
  )
