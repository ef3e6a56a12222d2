CREATE TABLE people (id int AUTO_INCREMENT PRIMARY KEY, name text, email varchar(50), salary int, api_token text, UNIQUE KEY people_email_key (email));
CREATE TABLE `Notes; etc` (id int AUTO_INCREMENT PRIMARY KEY, person int, body text, FOREIGN KEY (person) REFERENCES people (id) ON DELETE CASCADE);
CREATE TABLE tasks (id int AUTO_INCREMENT PRIMARY KEY, title text);
CREATE TABLE task_keys (task int, pin text, FOREIGN KEY (task) REFERENCES tasks (id) ON DELETE CASCADE);
CREATE TABLE history (id int AUTO_INCREMENT PRIMARY KEY, what text);
CREATE TABLE rates (rate int);
CREATE TABLE tenants (id int PRIMARY KEY, tenant int, card_number text);
CREATE TABLE big (id int PRIMARY KEY, kind int);
CREATE TABLE vault (id int, pin text);
CREATE TABLE safe (id int, code text);
INSERT INTO people (name, email, salary) VALUES ('a', 'a@example.com', 1), ('b', 'b@example.com', 2);
INSERT INTO tasks (title) VALUES ('t');
INSERT INTO rates VALUES (2);
INSERT INTO tenants VALUES (1, 1, ''), (2, 2, '');
INSERT INTO big WITH RECURSIVE n (i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 44) SELECT a.i * 45 + b.i, 1 FROM n a, n b;

CREATE FUNCTION rate() RETURNS int READS SQL DATA SQL SECURITY INVOKER RETURN (SELECT rate FROM rates);
CREATE FUNCTION priced(v int) RETURNS int READS SQL DATA SQL SECURITY INVOKER RETURN v * rate();
CREATE FUNCTION pay_of(k int) RETURNS int READS SQL DATA RETURN (SELECT salary FROM people WHERE id = k);
CREATE FUNCTION doubled(v int) RETURNS int DETERMINISTIC RETURN v * 2;
CREATE TRIGGER remember AFTER UPDATE ON people FOR EACH ROW INSERT INTO history (what) VALUES (NEW.email);

CREATE VIEW v_mine AS SELECT id, card_number FROM tenants WHERE tenant = 1;
CREATE VIEW v_rich AS SELECT name FROM people WHERE salary > 1;
CREATE VIEW v_big AS SELECT id, doubled(kind) AS kind FROM big;
ANALYZE TABLE big;
