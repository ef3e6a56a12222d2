-- One row, counting the changes to the tables below, so that a server can look for one cheaply.
CREATE TABLE sqlward_sharing_version (version BIGINT NOT NULL);
INSERT INTO sqlward_sharing_version VALUES (0);

-- position is on, off, or empty for the config's own. on_until is in Unix milliseconds, and 0 for no end.
CREATE TABLE sqlward_sharing (
  connection_name TEXT PRIMARY KEY,
  position        TEXT NOT NULL DEFAULT '',
  on_until        BIGINT NOT NULL DEFAULT 0,
  narrowed        BOOLEAN NOT NULL DEFAULT FALSE
);

-- What a narrowed connection shares. Empty parts at the end stand for all.
CREATE TABLE sqlward_shared_places (
  connection_name TEXT NOT NULL,
  database_name   TEXT NOT NULL,
  schema_name     TEXT NOT NULL,
  table_name      TEXT NOT NULL,
  PRIMARY KEY (connection_name, database_name, schema_name, table_name)
);

CREATE TABLE sqlward_marked_columns (
  connection_name TEXT NOT NULL,
  database_name   TEXT NOT NULL,
  schema_name     TEXT NOT NULL,
  table_name      TEXT NOT NULL,
  column_name     TEXT NOT NULL,
  mask            TEXT NOT NULL,
  PRIMARY KEY (connection_name, database_name, schema_name, table_name, column_name)
);
