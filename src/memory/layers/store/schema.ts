/** The tables of store.db, from which all else is derived, and the one rule for who may read a document. Times are epoch ms. */
import { join } from "node:path"
import type * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import type { StorageError } from "../../../domain/errors/storage.ts"
import { type Database, openDatabase } from "../../../platform/sqlite/database.ts"

const FORMAT_1 = `
-- Tells this store from one that took its place, for whatever is derived from it.
CREATE TABLE identity (id TEXT NOT NULL);
INSERT INTO identity VALUES (lower(hex(randomblob(16))));

-- A space exists through its documents. A document is never deleted, and keeps its space, path and owner.
CREATE TABLE documents (
  id INTEGER PRIMARY KEY,
  space TEXT NOT NULL,
  path TEXT NOT NULL,
  owner TEXT NOT NULL,
  visibility TEXT NOT NULL DEFAULT 'private',
  version INTEGER NOT NULL,
  UNIQUE (space, path)
);

-- Immutable. Within a document, "at" rises strictly with "version".
CREATE TABLE versions (
  document INTEGER NOT NULL,
  version INTEGER NOT NULL,
  at INTEGER NOT NULL,
  author TEXT NOT NULL,
  bytes INTEGER NOT NULL,
  restored_from INTEGER,
  content TEXT NOT NULL,
  PRIMARY KEY (document, version)
);

CREATE TABLE grants (
  document INTEGER NOT NULL,
  grantee TEXT NOT NULL,
  PRIMARY KEY (document, grantee)
) WITHOUT ROWID;

-- A fact that is neither 'pinned' nor 'archived' has no row.
CREATE TABLE marks (
  document INTEGER NOT NULL,
  fact TEXT NOT NULL,
  state TEXT NOT NULL,
  reason TEXT,
  at INTEGER NOT NULL,
  PRIMARY KEY (document, fact)
) WITHOUT ROWID;

-- The change log, in commit order, never pruned. Kinds: 'version' (with version), 'access', 'mark' (with fact).
CREATE TABLE changes (
  seq INTEGER PRIMARY KEY,
  kind TEXT NOT NULL,
  document INTEGER NOT NULL,
  version INTEGER,
  fact TEXT
);

CREATE TABLE audit (
  id INTEGER PRIMARY KEY,
  space TEXT NOT NULL,
  at INTEGER NOT NULL,
  principal TEXT NOT NULL,
  action TEXT NOT NULL,
  outcome TEXT NOT NULL,
  path TEXT,
  document INTEGER,
  detail TEXT NOT NULL
);
CREATE INDEX audit_by_space ON audit (space, at);
CREATE INDEX audit_by_path ON audit (space, path, at);
`

export const openStore = (root: string): Effect.Effect<Database, StorageError, Scope.Scope> =>
  openDatabase({ file: join(root, "store.db"), formats: [FORMAT_1] })

/**
 * Whether the `documents` row aliased `d` may be read. Bind :space, :principal, and :all (1 if enforcement is off,
 * else 0). Membership of the space is checked before.
 */
export const READABLE = `(d.space = :space AND (:all OR d.owner = :principal OR d.visibility = 'space'
  OR EXISTS (SELECT 1 FROM grants g WHERE g.document = d.id AND g.grantee = :principal)))`
