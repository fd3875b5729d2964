/** Enters the operator's decisions and changes to owners in the audit log, whichever route they came by. */
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { Approvals } from "../services/approvals.ts"
import { Audit } from "../services/audit.ts"
import { Usage } from "../services/usage.ts"

export const OperatorAudit: Layer.Layer<Approvals | Usage, never, Approvals | Usage | Audit> = Layer.effectContext(
  Effect.map(Effect.all([Approvals, Usage, Audit]), ([approvals, usage, { record }]) =>
    Context.make(Approvals, {
      ...approvals,
      decide: (id, decision) =>
        Effect.tap(approvals.decide(id, decision), ({ owner }) =>
          record({ owner, action: `approval.${decision}`, subject: id, outcome: "ok" }),
        ),
    }).pipe(
      Context.add(Usage, {
        ...usage,
        setOwner: (owner, request) =>
          Effect.tap(usage.setOwner(owner, request), () => record({ owner, action: "owner.set", outcome: "ok" })),
      }),
    ),
  ),
)
