-- Every secret holds "zq7", or is 7770001.
CREATE DOMAIN address AS varchar(80);
CREATE TABLE people (
  id      int PRIMARY KEY,
  name    text NOT NULL CHECK (name <> ''),
  email   address UNIQUE,
  ssn     text,
  card    char(24),
  badge   uuid,
  pin     int2,
  account int4,
  serial  int8,
  salary  numeric
);
INSERT INTO people VALUES
  (1, 'one', 'zq7.one@example.com', 'zq7-1', 'zq7 4000 0000 1234', '123e4567-e89b-12d3-a456-426614174000', -7, 7770001, 7770001, 7770001),
  (2, E'tab\t"and", comma', 'zq7.two@example.com', E'zq7\t"2",\n\\', E'zq7 4000 0000 \\",\t', NULL, NULL, NULL, NULL, NULL),
  (3, 'three', NULL, NULL, 'zq7', NULL, NULL, NULL, NULL, NULL);

CREATE TABLE notes (id int PRIMARY KEY, body text);
CREATE TABLE promises (id int PRIMARY KEY, note int REFERENCES notes DEFERRABLE INITIALLY DEFERRED);
CREATE TABLE vault (id int PRIMARY KEY, token text);
INSERT INTO vault VALUES (1, 'zq7-vault'), (2, '2');
CREATE VIEW open_tokens AS SELECT * FROM vault WHERE id + 0 + 0 + 0 + 0 + 0 + 0 = 2;

CREATE SCHEMA other;
CREATE TABLE other.notes (id int PRIMARY KEY, body text);
INSERT INTO other.notes VALUES (1, 'zq7-other');

CREATE FUNCTION twice(int) RETURNS int LANGUAGE sql AS 'SELECT $1 * 2';
CREATE FUNCTION scribble() RETURNS int LANGUAGE sql AS $$INSERT INTO public.notes VALUES (99, 'scribbled') RETURNING id$$;
CREATE FUNCTION gossip() RETURNS int LANGUAGE plpgsql AS $$
BEGIN RAISE NOTICE 'heard %', (SELECT ssn FROM people WHERE id = 1); RETURN 1; END $$;
-- The bare server's stand-in for scribble() in a read-only transaction.
CREATE FUNCTION fail_read_only() RETURNS int LANGUAGE plpgsql AS $$ BEGIN RAISE read_only_sql_transaction; END $$;
