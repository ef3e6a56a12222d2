-- The audit log's records, by time. at is in Unix nanoseconds, and tie tells apart those of one instant.
-- A statement that a tool call sent has that call as its parent. series names the process that wrote it.
CREATE TABLE sqlward_activity (
  at              BIGINT NOT NULL,
  tie             BIGINT NOT NULL,
  series          TEXT NOT NULL,
  parent          TEXT NOT NULL,
  status          TEXT NOT NULL,
  role_name       TEXT NOT NULL,
  connection_name TEXT NOT NULL,
  session_name    TEXT NOT NULL,
  line            TEXT NOT NULL,
  PRIMARY KEY (at, tie)
);
CREATE INDEX sqlward_activity_parent ON sqlward_activity (parent) WHERE parent <> '';
CREATE INDEX sqlward_activity_status ON sqlward_activity (status, at, tie) WHERE parent = '';
CREATE INDEX sqlward_activity_role ON sqlward_activity (role_name, at, tie) WHERE parent = '';
CREATE INDEX sqlward_activity_session ON sqlward_activity (session_name, at, tie) WHERE parent = '';

-- How far each stretch of an audit file has been indexed. Both are byte offsets; written is in Unix milliseconds.
CREATE TABLE sqlward_activity_progress (
  file_name TEXT NOT NULL,
  start     BIGINT NOT NULL,
  read_to   BIGINT NOT NULL,
  written   BIGINT NOT NULL,
  PRIMARY KEY (file_name, start)
);

-- minute counts from the Unix epoch.
CREATE TABLE sqlward_activity_counts (
  minute          BIGINT NOT NULL,
  role_name       TEXT NOT NULL,
  connection_name TEXT NOT NULL,
  allowed         BIGINT NOT NULL,
  refused         BIGINT NOT NULL,
  PRIMARY KEY (minute, role_name, connection_name)
);

-- What one process let a role reach, from a moment on, as JSON.
CREATE TABLE sqlward_activity_terms (
  series          TEXT NOT NULL,
  role_name       TEXT NOT NULL,
  connection_name TEXT NOT NULL,
  at              BIGINT NOT NULL,
  terms           TEXT NOT NULL,
  PRIMARY KEY (series, role_name, connection_name, at)
);

-- The responses that one process gave up to a moment: a JSON object from each text to the calls that got it.
CREATE TABLE sqlward_activity_responses (
  at     BIGINT NOT NULL,
  series TEXT NOT NULL,
  batch  TEXT NOT NULL,
  PRIMARY KEY (at, series)
);
