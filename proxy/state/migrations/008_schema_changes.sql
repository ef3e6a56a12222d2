-- The approved changes to a schema that are running or have just run. Until watch_until, in Unix milliseconds,
-- every process checks the connection's catalog for each statement.
CREATE TABLE sqlward_schema_changes (
  proposal_id     TEXT PRIMARY KEY,
  connection_name TEXT NOT NULL,
  watch_until     BIGINT NOT NULL
);
