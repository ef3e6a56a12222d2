-- One row, counting the changes to proposals. Updating it first puts concurrent changes in a line.
CREATE TABLE sqlward_proposals_version (version BIGINT NOT NULL);
INSERT INTO sqlward_proposals_version VALUES (0);

-- body and params are JSON. status lasts until the time in deadline: waiting then means expired, and running means unknown.
CREATE TABLE sqlward_proposals (
  id          TEXT PRIMARY KEY,
  role_name   TEXT NOT NULL,
  upstream    TEXT NOT NULL,
  fingerprint TEXT NOT NULL,
  created     BIGINT NOT NULL,
  status      TEXT NOT NULL,
  deadline    BIGINT NOT NULL,
  person      TEXT NOT NULL DEFAULT '',
  decided     BIGINT NOT NULL DEFAULT 0,
  outcome     TEXT NOT NULL DEFAULT '',
  body        TEXT NOT NULL,
  params      TEXT NOT NULL
);
CREATE INDEX sqlward_proposals_by_role ON sqlward_proposals (role_name, deadline);
CREATE INDEX sqlward_proposals_by_age ON sqlward_proposals (created);

-- question is empty unless an MCP client was asked to show the dry run.
CREATE TABLE sqlward_dry_runs (
  id          TEXT PRIMARY KEY,
  proposal_id TEXT NOT NULL,
  position    BIGINT NOT NULL,
  question    TEXT NOT NULL,
  body        TEXT NOT NULL
);
CREATE INDEX sqlward_dry_runs_by_proposal ON sqlward_dry_runs (proposal_id, position);
