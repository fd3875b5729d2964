/** Every stored version in order, a few at a time, so that a store of any size can be exported. */
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Stream from "effect/Stream"
import type { Database } from "../../../platform/sqlite/database.ts"
import { nextTurn } from "../../../services/call.ts"
import type { Maintenance, StoredVersion } from "../../services/memory.ts"
import { type VersionRow, versionOf } from "./documents.ts"

type Row = VersionRow & Pick<StoredVersion, "space" | "path" | "owner" | "content">

const BATCH = 16

const NEXT = `
  SELECT d.space, d.path, d.owner, v.* FROM documents d CROSS JOIN versions v
  WHERE (d.space, d.path) >= (:space, :path) AND (:only IS NULL OR d.space = :only) AND v.document = d.id
    AND v.version >= max(iif(:every, 1, d.version), iif(d.space = :space AND d.path = :path, :after, 1))
  ORDER BY d.space, d.path, v.version LIMIT ${BATCH}`

/** Where the next batch starts: in this document, from this version on. */
type Position = { readonly space: string; readonly path: string; readonly after: number }

export const walk =
  (store: Database): Maintenance["walk"] =>
  ({ space: only, allVersions = false } = {}) => {
    const readBatch = Effect.fnUntraced(function* (from: Position) {
      yield* nextTurn
      const parameters = { ...from, only: only ?? null, every: Number(allVersions) }
      const rows = yield* store.read((sql) => sql.all<Row>(NEXT, parameters))
      const next = Option.map(Option.fromNullable(rows[BATCH - 1]), ({ space, path, version }) =>
        // A document that is written meanwhile must not come twice as the latest.
        ({ space, path, after: allVersions ? version + 1 : Number.MAX_SAFE_INTEGER }),
      )
      return [rows, next] as const
    })
    return Stream.paginateEffect({ space: only ?? "", path: "", after: 1 }, readBatch).pipe(
      Stream.flattenIterables,
      Stream.map(({ space, path, owner, content, ...row }) => ({ space, path, owner, ...versionOf(row), content })),
    )
  }
