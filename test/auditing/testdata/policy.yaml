# What the shop's roles must and must not be able to do.
- role: analyst
  sql: SELECT name, email FROM customers
  expect: allow
  masked: [email]

- role: analyst
  sql: |
    SELECT name FROM customers
    WHERE email = 'zoë@example.com'
  expect: sensitive_use

- role: analyst
  sql: SELECT * FROM vault
  expect: deny

- role: proposer
  sql: DELETE FROM orders WHERE id = 1
  expect: ask
