/** The list of all the sidecar's tools. */
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import type { Identity } from "../mcp/protocol.ts"
import type { ServicesOf, Tool } from "../mcp/tool.ts"
import { makeToolbox, type Toolbox } from "../mcp/toolbox.ts"
import type { Call } from "../services/call.ts"
import { Settings } from "../services/settings.ts"
import { lspDiagnostics } from "./diagnostics/index.ts"
import { withDialects } from "./dialects.ts"
import { fileTools } from "./files/index.ts"
import { hinted } from "./hints.ts"
import { jobTools } from "./jobs/index.ts"
import { lspRestart } from "./lsp/index.ts"
import { searchTools } from "./search/index.ts"
import { bash } from "./shell/bash.ts"
import { symbolTools } from "./symbols/index.ts"
import { undoTools } from "./undo/index.ts"
import { recorded } from "./undo/recorded.ts"
import { webTools } from "./web/index.ts"

const all = [bash, ...jobTools, ...fileTools, ...searchTools, ...webTools, lspDiagnostics, ...symbolTools, lspRestart]

type Services = ServicesOf<(typeof all | typeof undoTools)[number]> | Settings

const withoutUndo: ReadonlyArray<Tool<Services>> = all
  .map(recorded<Services>)
  .map(withDialects)
  .map(hinted)

export const sidecarTools: ReadonlyArray<Tool<Services>> = [
  ...withoutUndo,
  ...undoTools.map(withDialects<Services>).map(hinted),
]

export const sidecarToolbox: Effect.Effect<Toolbox, never, Exclude<Services, Call> | Settings | Scope.Scope> =
  Effect.flatMap(Settings, (settings) =>
    makeToolbox(settings.undo && !settings.readOnly ? sidecarTools : withoutUndo, settings),
  )

export const sidecarIdentity = (workdir: string): Identity => ({
  name: "bezalel",
  instructions: `These tools work in the workspace ${workdir}. Paths are relative to it, or absolute.`,
})
