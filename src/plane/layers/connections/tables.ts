/** Times are milliseconds since the epoch. `expired` is not stored: it follows from `expires_at`. */
export const APPROVAL_TABLES = `
CREATE TABLE approvals (
  id TEXT PRIMARY KEY,
  owner TEXT NOT NULL,
  agent_id TEXT NOT NULL,
  slug TEXT NOT NULL,
  fingerprint TEXT NOT NULL,
  state TEXT NOT NULL,
  created_at INTEGER NOT NULL,
  expires_at INTEGER NOT NULL,
  arguments TEXT NOT NULL
);
CREATE INDEX approvals_by_agent ON approvals (agent_id, fingerprint);
CREATE INDEX approvals_by_state ON approvals (state, owner, expires_at);
CREATE INDEX approvals_by_expiry ON approvals (expires_at)`
