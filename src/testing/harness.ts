/** Runs the real tools through the real call path, in this process, over whichever layers a test swaps in. */
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type * as Scope from "effect/Scope"
import { type Overrides, sidecarLayer, sidecarSettings } from "../layers/sidecar.ts"
import { type CallRequest, type CallResult, textOf } from "../mcp/tool.ts"
import type { Toolbox } from "../mcp/toolbox.ts"
import { type Files, makeTempFolder, removeTempFolder, writeFiles } from "../platform/temp-folder.ts"
import type { SidecarSettings } from "../services/settings.ts"
import { sidecarToolbox } from "../tools/index.ts"

export { type Files, writeFiles }

export interface HarnessOptions {
  /** The first content of the workspace, which is a new temporary folder. */
  readonly files?: Files
  readonly settings?: Partial<SidecarSettings>
  readonly layers?: Overrides
}

export type CallOptions = Omit<CallRequest, "name" | "args">
type Invoke<A> = (name: string, args?: CallRequest["args"], options?: CallOptions) => Effect.Effect<A>

export interface Harness {
  readonly workdir: string
  readonly toolbox: Toolbox
  readonly call: Invoke<CallResult & { readonly text: string }>
  /** The text of a call that must succeed. */
  readonly ok: Invoke<string>
  /** The text of a call that must fail. */
  readonly fails: Invoke<string>
}

const tempFolder = Effect.acquireRelease(Effect.sync(makeTempFolder), (made) =>
  Effect.sync(() => removeTempFolder(made)),
)

/** The workspace, the data folder, jobs and language servers end with the scope. Under `TestClock`, the tools follow that clock. */
export const makeHarness = (options: HarnessOptions = {}): Effect.Effect<Harness, never, Scope.Scope> =>
  Effect.gen(function* () {
    const folder = yield* tempFolder
    writeFiles(options.settings?.workdir ?? folder, options.files ?? {})
    // Undo looks at the real disk before each command, so a test could move its clock before the script has begun.
    const isSimulated = options.layers?.shell !== undefined && "adjust" in (yield* Effect.clock)
    const own = { workdir: folder, dataDir: yield* tempFolder, undo: !isSimulated }
    const settings = sidecarSettings({ ...own, ...options.settings })
    const toolbox = yield* Effect.provide(
      sidecarToolbox,
      yield* Layer.build(Layer.orDie(sidecarLayer(settings, options.layers))),
    )

    const call: Harness["call"] = (name, args = {}, rest) =>
      Effect.map(toolbox.call({ name, args, ...rest }), (result) => ({ ...result, text: textOf(result) }))

    const expecting =
      (failure: boolean): Invoke<string> =>
      (name, args, rest) =>
        Effect.flatMap(call(name, args, rest), ({ text, isError = false }) =>
          isError === failure
            ? Effect.succeed(text)
            : Effect.dieMessage(`${name} should ${failure ? "fail" : "succeed"}, but gave: ${text}`),
        )

    return { workdir: settings.workdir, toolbox, call, ok: expecting(false), fails: expecting(true) }
  })
