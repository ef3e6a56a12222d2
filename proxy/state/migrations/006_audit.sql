-- The two ends of each chain of the audit log. side is head or start, and seal is a MAC of the other columns.
CREATE TABLE sqlward_audit_anchors (
  chain  TEXT NOT NULL,
  side   TEXT NOT NULL,
  record BIGINT NOT NULL,
  mac    TEXT NOT NULL,
  file   BIGINT NOT NULL,
  closed BOOLEAN NOT NULL,
  place  TEXT NOT NULL,
  seal   TEXT NOT NULL,
  PRIMARY KEY (chain, side)
);
