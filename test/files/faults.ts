// The Workspace layer alone, over a disk and a journal that fail, or die, at a chosen operation.
import * as fs from "node:fs"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Logger from "effect/Logger"
import { onTestFinished } from "vitest"
import { DataFolderLive } from "../../src/layers/data-folder/index.ts"
import { WorkspaceLive } from "../../src/layers/files/index.ts"
import { sidecarSettings } from "../../src/layers/sidecar.ts"
import { JournalDisk, type JournalOperations } from "../../src/platform/disk-journal.ts"
import { makeTempFolder, removeTempFolder, writeFiles } from "../../src/platform/temp-folder.ts"
import { Call } from "../../src/services/call.ts"
import { Workspace } from "../../src/services/files.ts"
import { Settings } from "../../src/services/settings.ts"
import { patchedFileSystem } from "../../src/testing/file-system.ts"
import { empty, errno } from "./support.ts"
import { treeOf } from "./trees.ts"

/** Is told each operation that would change something, and gives the code with which it fails. */
export type Fault = (operation: string) => string | undefined

/** `fails` strikes once. After `dies` nothing more reaches the disk, as after SIGKILL. */
export const faultAt = (kind: "fails" | "dies", when: number | RegExp, code = "EIO") => {
  let count = 0
  const fault = (operation: string) => {
    if (fault.struck) return kind === "dies" ? code : undefined
    if (typeof when === "number" ? count++ !== when : !when.test(operation)) return undefined
    fault.struck = operation
    return code
  }
  fault.struck = undefined as string | undefined
  return fault
}

const CHANGING = ["chmod", "chown", "copyFile", "link", "makeDirectory", "remove", "rename", "symlink", "writeFile"]

/** A write that fails has written half. */
const firstHalf = (bytes: Uint8Array) => bytes.subarray(0, bytes.length >> 1)

const faultyFileSystem = (fault: Fault, hasStruck: () => boolean) => {
  const guarded = (operation: string, work, half = Effect.void) =>
    Effect.suspend(() => {
      const isFirst = !hasStruck()
      const code = fault(operation)
      return code ? Effect.zipRight(isFirst ? Effect.ignore(half) : Effect.void, errno(code)) : work
    })
  return patchedFileSystem((real) => ({
    ...Object.fromEntries(
      CHANGING.map((name) => [name, (...args) => guarded(`${name} ${args.join(" ")}`, real[name](...args))]),
    ),
    open: (path, options) =>
      Effect.map(options?.flag ? guarded(`open ${path}`, real.open(path, options)) : real.open(path), (file) => ({
        ...file,
        read: (buffer) => file.read(buffer),
        readAlloc: (size) => file.readAlloc(size),
        writeAll: (bytes) => guarded(`writeAll ${path}`, file.writeAll(bytes), file.writeAll(firstHalf(bytes))),
        truncate: (size) => guarded(`truncate ${path}`, file.truncate(size)),
        sync: guarded(`sync ${path}`, Effect.void),
      })),
  }))
}

const faultyJournal = (fault: Fault, hasStruck: () => boolean): JournalOperations => {
  const real = JournalDisk.defaultValue()
  const guarded = (operation: string, work, half = () => {}) => {
    const isFirst = !hasStruck()
    const code = fault(`journal ${operation}`)
    if (!code) return work()
    if (isFirst) half()
    throw Object.assign(new Error(`${code}: a test's fault, ${operation}`), { code })
  }
  const names = ["touch", "save", "rename", "remove", "removeFolder"]
  return {
    ...real,
    ...Object.fromEntries(names.map((name) => [name, (...args) => guarded(name, () => real[name](...args))])),
    open: (...args) => {
      const file = guarded(args[1], () => real.open(...args))
      return {
        path: file.path,
        write: (bytes, at) =>
          guarded(
            `write ${Buffer.from(bytes.subarray(0, 40))}`,
            () => file.write(bytes, at),
            () => file.write(firstHalf(bytes), at),
          ),
        truncate: (size) => guarded("truncate", () => file.truncate(size)),
        sync: async () => guarded("sync", () => {}),
        close: () => file.close(),
      }
    },
  }
}

export const keyed = <A, E>(keyId: string, work: Effect.Effect<A, E>) =>
  Effect.provideService(work, Call, { keyId } as Call["Type"])

interface ServerOptions {
  readonly fault?: Fault
  readonly readOnly?: boolean
  readonly journal?: Partial<JournalOperations>
  readonly dataFolder?: typeof DataFolderLive
}

/** A workspace and a data folder, on which servers are started one after the other. */
export const site = () => {
  const top = makeTempFolder()
  onTestFinished(() => removeTempFolder(top))
  const [dir, dataDir] = [`${top}/ws`, `${top}/data`]
  for (const folder of [dir, dataDir]) fs.mkdirSync(folder)
  const settings = sidecarSettings({ workdir: dir, dataDir })
  const at = (name: string) => `${dir}/${name}`
  const log: Array<string> = []
  const logger = Logger.replace(
    Logger.defaultLogger,
    Logger.make(({ message }) => void log.push(`${message}`)),
  )

  /** Starts a server, uses it and stops it. */
  const serve = <A, E>(use: (ws: Workspace["Type"]) => Effect.Effect<A, E>, options: ServerOptions = {}) => {
    let struck = false
    const fault: Fault = (operation) => {
      const code = options.fault?.(operation)
      struck ||= code !== undefined
      return code
    }
    const journal = Layer.succeed(JournalDisk, { ...faultyJournal(fault, () => struck), ...options.journal })
    const layer = WorkspaceLive.pipe(
      Layer.provide([faultyFileSystem(fault, () => struck), journal, options.dataFolder ?? DataFolderLive]),
      Layer.provide(Layer.succeed(Settings, { ...settings, readOnly: options.readOnly ?? false })),
    )
    return Effect.flatMap(Workspace, use).pipe(Effect.provide(layer), Effect.provide(logger), Effect.runPromise)
  }

  const reset = () => {
    empty(dir)
    empty(dataDir)
    log.length = 0
    writeFiles(dir, { a: "old a", b: "old b", c: "old c", hard: "old hard", "d/x": "x", "e/x": "x", "e/f/y": "y" })
    fs.writeFileSync(`${top}/source`, "copied, and longer")
    fs.linkSync(at("hard"), at("hard2"))
    fs.symlinkSync("d", at("link"))
    fs.mkdirSync(at("empty"))
    fs.chmodSync(at("empty"), 0o777)
  }
  reset()
  const journalFiles = () =>
    fs.readdirSync(dataDir, { recursive: true, encoding: "utf8" }).filter((name) => /journal\/.+\/(?!lock)/.test(name))
  return { dir, dataDir, at, log, serve, reset, journalFiles, tree: () => treeOf(dir) }
}
