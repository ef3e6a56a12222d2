CREATE TABLE sqlward_secrets (
  name  TEXT PRIMARY KEY,
  value TEXT NOT NULL
);
