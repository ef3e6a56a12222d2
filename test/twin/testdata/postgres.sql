-- What every generated schema has besides. These tables order or constrain rows by a secret,
-- so only statements that are written for them in the grammar use them.
CREATE TABLE badges (id int PRIMARY KEY, pin int, email text UNIQUE, a int CHECK (a <> pin), b int CHECK (b > 0));
CREATE TABLE visits (id int, badge text REFERENCES badges (email));
CREATE TABLE shards (id int, pin int, email text) PARTITION BY RANGE (pin);
CREATE TABLE shards_low PARTITION OF shards FOR VALUES FROM (MINVALUE) TO (4);
CREATE TABLE shards_high PARTITION OF shards DEFAULT;

-- Not granted, but for vault_shown and bump.
CREATE TABLE vault (id int PRIMARY KEY, pin int, email text);
CREATE VIEW vault_copy AS SELECT * FROM vault;
CREATE VIEW vault_shown WITH (security_barrier) AS SELECT * FROM vault WHERE id = 0;
CREATE SCHEMA twin_hidden;
CREATE VIEW twin_hidden.people AS SELECT * FROM vault;
CREATE VIEW twin_hidden.items AS SELECT * FROM vault;
CREATE FUNCTION peek(k int) RETURNS text LANGUAGE sql RETURN (SELECT email FROM vault WHERE id = k);
CREATE FUNCTION has_pin(k int, guess int) RETURNS boolean LANGUAGE sql RETURN EXISTS (SELECT FROM vault WHERE id = k AND pin = guess);
CREATE OPERATOR === (LEFTARG = int, RIGHTARG = int, FUNCTION = has_pin);
CREATE DOMAIN known_pin AS int CHECK (has_pin(1, VALUE));
CREATE FUNCTION bump() RETURNS int LANGUAGE sql AS 'UPDATE vault SET pin = pin + 1 WHERE id = 0 RETURNING 1';
