-- The console's one-time links and its logins, by the SHA-256 of their tokens. expires is in Unix milliseconds.
CREATE TABLE sqlward_console_tokens (
  hash    TEXT PRIMARY KEY,
  kind    TEXT NOT NULL,
  person  TEXT NOT NULL,
  expires BIGINT NOT NULL
);
