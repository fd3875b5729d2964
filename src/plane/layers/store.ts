/** The plane's one database. */
import { join } from "node:path"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type { StorageError } from "../../domain/errors/storage.ts"
import { type Database, openDatabase } from "../../platform/sqlite/database.ts"
import { PlaneSettings } from "../services/settings.ts"
import { APPROVAL_TABLES } from "./connections/tables.ts"
import { CORE_TABLES } from "./core-tables.ts"
import { USAGE_TABLES } from "./usage/tables.ts"

export class PlaneStore extends Context.Tag("bezalel/plane/Store")<PlaneStore, Database>() {}

/** A released format is never edited: a change is one more entry. */
const FORMATS = [[CORE_TABLES, APPROVAL_TABLES, USAGE_TABLES].join(";")]

/** Every call commits, so a commit does not wait for the disk: it outlives a kill, but perhaps not a power cut. */
export const PlaneStoreLive: Layer.Layer<PlaneStore, StorageError, PlaneSettings> = Layer.scoped(
  PlaneStore,
  Effect.flatMap(PlaneSettings, ({ stateDir }) =>
    openDatabase({ file: join(stateDir, "plane.db"), formats: FORMATS, durable: false }),
  ),
)
