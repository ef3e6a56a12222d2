-- A coffee roaster's web shop. Every row is generated, and no address, phone or card is a real one.
SELECT setseed(0.42);

CREATE TABLE customers (
  id        int PRIMARY KEY,
  name      text NOT NULL,
  email     text NOT NULL UNIQUE,
  phone     text,
  country   text NOT NULL,
  joined_on date NOT NULL
);
INSERT INTO customers
SELECT i, 'Customer ' || i, 'customer' || i || '@example.com',
       CASE WHEN i % 3 <> 0 THEN '+1-202-555-01' || lpad((i % 100)::text, 2, '0') END,
       (ARRAY['US', 'US', 'US', 'CA', 'GB', 'DE', 'NL', 'JP'])[1 + floor(random() * 8)],
       current_date - 200 - (random() * 700)::int
FROM generate_series(1, 300) i;

CREATE TABLE products (id int PRIMARY KEY, name text NOT NULL, category text NOT NULL, price numeric(8,2) NOT NULL);
INSERT INTO products VALUES
  (1, 'House blend, 250 g', 'coffee', 11.50),
  (2, 'Espresso roast, 1 kg', 'coffee', 36.00),
  (3, 'Ethiopia Sidama, 250 g', 'coffee', 15.00),
  (4, 'Colombia decaf, 250 g', 'coffee', 13.00),
  (5, 'Paper filters, 100', 'supplies', 5.50),
  (6, 'Descaler', 'supplies', 8.00),
  (7, 'Ceramic dripper', 'equipment', 24.00),
  (8, 'Gooseneck kettle', 'equipment', 59.00),
  (9, 'Hand grinder', 'equipment', 85.00);

CREATE TABLE orders (
  id          int PRIMARY KEY,
  customer_id int NOT NULL REFERENCES customers,
  status      text NOT NULL,
  placed_at   timestamptz NOT NULL
);
CREATE INDEX ON orders (customer_id);
INSERT INTO orders
SELECT i, 1 + floor(random() * 300),
       CASE WHEN i > 1980 THEN 'packing' WHEN random() < 0.03 THEN 'refunded' ELSE 'shipped' END,
       date_trunc('minute', now() - (2000 - i + random()) * interval '2 hours')
FROM generate_series(1, 2000) i;

CREATE TABLE order_items (
  order_id   int REFERENCES orders,
  product_id int REFERENCES products,
  quantity   int NOT NULL,
  PRIMARY KEY (order_id, product_id)
);
-- Every order has a coffee, and the dearer a thing is, the less often it is added.
INSERT INTO order_items
SELECT o.id, p.id, CASE WHEN p.category = 'coffee' THEN 1 + floor(random() * 3) ELSE 1 END
FROM orders o JOIN products p ON p.id = 1 + o.id % 4 OR random() < 2 / p.price;

CREATE TABLE payments (
  order_id    int PRIMARY KEY REFERENCES orders,
  card_number text NOT NULL,
  amount      numeric(8,2) NOT NULL
);
INSERT INTO payments
SELECT o.id, '000000000000' || 1000 + o.customer_id * 29, sum(i.quantity * p.price)
FROM orders o JOIN order_items i ON i.order_id = o.id JOIN products p ON p.id = i.product_id
GROUP BY o.id;

CREATE TABLE api_keys (service text PRIMARY KEY, key text NOT NULL);
INSERT INTO api_keys VALUES ('shipping', 'example-shipping-key'), ('payments', 'example-payments-key');

ANALYZE;
