-- What all processes together have used of a role's budget, in steps of time. unit is rows or statements,
-- and counts_until is when the step leaves the budget's window, in Unix milliseconds.
CREATE TABLE sqlward_budgets (
  role_name    TEXT NOT NULL,
  unit         TEXT NOT NULL,
  counts_until BIGINT NOT NULL,
  used         BIGINT NOT NULL,
  PRIMARY KEY (role_name, unit, counts_until)
);
