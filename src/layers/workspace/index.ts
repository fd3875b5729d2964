import * as path from "node:path"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { Settings } from "../../services/settings.ts"
import { Workspace } from "../../services/workspace.ts"

export const WorkspaceLive = Layer.effect(
  Workspace,
  Effect.map(Settings, ({ workdir: root }) => ({
    root,
    resolve: (given) => path.resolve(root, given),
    display: (file) => (file === root ? "." : file.startsWith(`${root}/`) ? file.slice(root.length + 1) : file),
    receive: () => Effect.dieMessage("Workspace.receive is not built"),
  })),
)
