/** Agents and the audit log. Times are ISO 8601 in UTC, so they compare as text. */
export const CORE_TABLES = `
  CREATE TABLE agents (
    id TEXT PRIMARY KEY,
    token_hash TEXT NOT NULL UNIQUE,
    name TEXT NOT NULL,
    owner TEXT NOT NULL,
    scopes TEXT NOT NULL,
    workspace TEXT,
    principal TEXT,
    created_at TEXT NOT NULL,
    expires_at TEXT,
    revoked_at TEXT
  );
  CREATE INDEX agents_by_principal ON agents (owner, coalesce(principal, name));
  CREATE TABLE audit (
    id INTEGER PRIMARY KEY,
    at TEXT NOT NULL,
    owner TEXT NOT NULL,
    agent_id TEXT,
    action TEXT NOT NULL,
    subject TEXT,
    outcome TEXT NOT NULL,
    ms REAL
  );
  CREATE INDEX audit_by_owner ON audit (owner, id)`
