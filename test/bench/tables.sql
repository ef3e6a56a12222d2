CREATE TABLE digits (d int);
INSERT INTO digits VALUES (0), (1), (2), (3), (4), (5), (6), (7), (8), (9);

CREATE TABLE stock (id int PRIMARY KEY, amount int);
INSERT INTO stock SELECT 1 + a.d + 10 * b.d + 100 * c.d + 1000 * e.d, 0 FROM digits a, digits b, digits c, digits e;
DROP TABLE digits;

CREATE TABLE branches (id int PRIMARY KEY, name varchar(20));
INSERT INTO branches SELECT id - 1, concat('Branch ', id) FROM stock WHERE id <= 50;

CREATE TABLE accounts (id int PRIMARY KEY, branch_id int, owner_id int, balance int, email varchar(40), phone varchar(20));
INSERT INTO accounts
  SELECT id, id % 50, id, id * 37 % 10000, concat('account', id, '@example.com'), concat('555-', 1000000 + id)
  FROM (SELECT b.id * 10000 + s.id AS id FROM branches b, stock s) ids ORDER BY id;

-- It is not unique, so only a plan can show that a read by owner is small.
CREATE INDEX accounts_owner ON accounts (owner_id)
