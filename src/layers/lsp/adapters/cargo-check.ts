/**
 * The `cargo check` that rust-analyzer runs, which finds most of Rust's errors. Its results come only by push, with no
 * sign of which text they are for. So we start each check ourselves, one at a time, and read the results at its end.
 */
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import * as Option from "effect/Option"
import type * as Lsp from "vscode-languageserver-protocol"
import { pathOf } from "../../../domain/lsp/files.ts"
import type { LspDiagnostics } from "../../../domain/lsp/problems.ts"
import type { ConnectionClosed } from "../../../services/lsp-errors.ts"
import { limits } from "../limits.ts"
import type { RunningServer } from "./default.ts"

export const isCheckToken = (token: Lsp.ProgressToken): boolean => String(token).startsWith("rust-analyzer/flycheck/")

/** Its answer comes after everything that the server has to say about what happened before. */
const askStatus = ({ connection }: RunningServer): Effect.Effect<string, ConnectionClosed> =>
  Effect.catchTag(connection.request<string>("rust-analyzer/analyzerStatus", {}), "RequestRefused", () =>
    Effect.succeed(""),
  )

export class CargoCheck {
  /** Of the last check, by file. Undefined if that did not start. */
  results: ReadonlyMap<string, LspDiagnostics> | undefined
  private readonly lock = Effect.unsafeMakeSemaphore(1)
  private readonly pushed = new Map<string, LspDiagnostics>()
  /** There is one check for each Cargo workspace that the server has loaded. */
  private readonly activeChecks = new Set<Lsp.ProgressToken>()
  private starts = 0
  private reloads = 0
  private isQuiescent = false
  /** Counts the changes to the project. */
  private revision = 0
  private checkedRevision = -1

  onMessage(method: string, params: unknown): void {
    if (method === "textDocument/publishDiagnostics") {
      const { uri, diagnostics } = params as Lsp.PublishDiagnosticsParams
      const path = pathOf(uri) ?? uri
      if (diagnostics.length > 0) this.pushed.set(path, diagnostics)
      else this.pushed.delete(path)
    } else if (method === "experimental/serverStatus") {
      this.isQuiescent = (params as { quiescent: boolean }).quiescent
      if (!this.isQuiescent) this.reloads++
    } else if (method === "$/progress") {
      const { token, value } = params as { token: Lsp.ProgressToken; value: { kind: string } }
      if (value.kind === "end") this.activeChecks.delete(token)
      if (value.kind !== "begin" || !isCheckToken(token)) return
      this.activeChecks.add(token)
      this.starts++
    }
  }

  /** The server sends its first status some time after the handshake, and is loading until then. */
  whenLoaded({ client, connection }: RunningServer): Effect.Effect<void, ConnectionClosed> {
    return connection.until(() => this.isQuiescent && !client.busy)
  }

  markOutdated(): void {
    this.revision++
  }

  /** Waits for a check that began after the last change. It goes on if the caller gives up, for the next call. */
  update(running: RunningServer): Effect.Effect<void, ConnectionClosed> {
    return Effect.suspend(() => {
      const wanted = this.revision
      if (this.checkedRevision >= wanted) return Effect.void
      const check = this.lock.withPermits(1)(this.checkUpTo(running, wanted))
      return Effect.flatMap(Effect.forkIn(Effect.interruptible(check), running.scope), Fiber.join)
    })
  }

  private checkUpTo(running: RunningServer, wanted: number): Effect.Effect<void, ConnectionClosed> {
    return Effect.gen(this, function* () {
      while (this.checkedRevision < wanted) {
        yield* this.whenLoaded(running)
        const { revision, reloads } = this
        const hasRun = yield* this.run(running)
        // Loading the project again cancels a check, and that looks like its end.
        if (this.reloads !== reloads) continue
        this.results = hasRun ? new Map(this.pushed) : undefined
        this.checkedRevision = revision
      }
    })
  }

  /** False if no check started, as in a project that Cargo does not build. */
  private run(running: RunningServer): Effect.Effect<boolean, ConnectionClosed> {
    const { connection } = running
    return Effect.gen(this, function* () {
      if ((yield* askStatus(running)).startsWith("No workspaces")) return false
      const startsBefore = this.starts
      connection.notify("rust-analyzer/runFlycheck", { textDocument: null })
      const started = connection.until(() => this.starts > startsBefore)
      if (Option.isNone(yield* Effect.timeoutOption(started, limits.checkStartMs))) return false
      do {
        yield* connection.until(() => this.activeChecks.size === 0)
        // The last pushes follow the report that the check has ended.
        yield* askStatus(running)
      } while (this.activeChecks.size > 0)
      return true
    })
  }
}
