/** One row for each owner, so that a call reads one row and writes one. `account` is an `Account` as JSON. */
export const USAGE_TABLES = "CREATE TABLE accounts (owner TEXT PRIMARY KEY, account TEXT NOT NULL) WITHOUT ROWID"
