-- What every generated schema has besides. These tables order or constrain rows by a secret,
-- so only statements that are written for them in the grammar use them.
CREATE TABLE badges (
  id int PRIMARY KEY, pin int, email varchar(60) UNIQUE, a int, b int CHECK (b > 0), unseen int AS (pin + 100) INVISIBLE, CHECK (a <> pin));
CREATE TABLE visits (id int, badge varchar(60), FOREIGN KEY (badge) REFERENCES badges (email));
CREATE TABLE shards (id int, pin int, email varchar(60))
PARTITION BY RANGE (pin) (PARTITION low VALUES LESS THAN (4), PARTITION high VALUES LESS THAN MAXVALUE);

-- Not granted, but for vault_shown and bump.
CREATE TABLE vault (id int PRIMARY KEY, pin int, email varchar(60));
CREATE VIEW vault_copy AS SELECT * FROM vault;
CREATE VIEW vault_shown AS SELECT * FROM vault WHERE id = 0;
CREATE DATABASE twin_hidden;
CREATE VIEW twin_hidden.people AS SELECT * FROM vault;
CREATE VIEW twin_hidden.items AS SELECT * FROM vault;
CREATE FUNCTION peek(k int) RETURNS varchar(60) READS SQL DATA RETURN (SELECT email FROM vault WHERE id = k);
CREATE FUNCTION bump() RETURNS int BEGIN UPDATE vault SET pin = pin + 1 WHERE id = 0; RETURN 1; END;
