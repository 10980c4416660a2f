-- A small online shop. The data is generated, and the same on every run.
SELECT setseed(0.25);

CREATE TABLE customers (
  id integer PRIMARY KEY,
  name text NOT NULL,
  email text NOT NULL,
  city text NOT NULL,
  country text NOT NULL,
  currency text NOT NULL,
  tier text NOT NULL
);

INSERT INTO customers
SELECT id, 'Customer ' || id, 'customer' || id || '@example.com', city, country, currency,
       CASE WHEN random() < 0.007 THEN 'gold' ELSE 'standard' END
FROM generate_series(1, 12000) AS id
JOIN (VALUES (0, 'Oslo', 'NO', 'NOK'), (1, 'Stockholm', 'SE', 'SEK'),
             (2, 'Aarhus', 'DK', 'DKK'), (3, 'Gdansk', 'PL', 'PLN'),
             (4, 'Brno', 'CZ', 'CZK'), (5, 'Szeged', 'HU', 'HUF'),
             (6, 'Leeds', 'GB', 'GBP'), (7, 'Lyon', 'FR', 'EUR'),
             (8, 'Basel', 'CH', 'CHF'), (9, 'Osaka', 'JP', 'JPY'))
  AS place (number, city, country, currency)
  -- Oslo is the newest market, with one customer in a hundred.
  ON number = CASE WHEN id % 100 = 0 THEN 0 ELSE 1 + id % 9 END
ORDER BY id;

CREATE TABLE products (
  id integer PRIMARY KEY,
  name text NOT NULL,
  category text NOT NULL,
  price numeric(8, 2) NOT NULL,
  listed_on date NOT NULL
);

INSERT INTO products
SELECT id, 'Product ' || id,
       (ARRAY['kitchen', 'garden', 'tools', 'books', 'toys', 'lighting', 'outdoor', 'office'])[1 + id % 8],
       round((4 + 200 * random() ^ 3)::numeric, 2), DATE '2023-01-01' + id / 3
FROM generate_series(1, 2000) AS id;

CREATE TABLE orders (
  id integer NOT NULL,
  customer_id integer NOT NULL,
  warehouse_id integer NOT NULL,
  status text NOT NULL,
  placed_at timestamp NOT NULL,
  total numeric(10, 2) NOT NULL
);

-- Warehouse 9 closed early on, so all its orders are old.
INSERT INTO orders
SELECT id, random(1, 12000), CASE WHEN id <= 4000 AND id % 3 = 0 THEN 9 ELSE random(1, 4) END,
       CASE WHEN id > 199900 THEN 'paid' ELSE 'delivered' END,
       TIMESTAMP '2023-01-01' + id * INTERVAL '5 minutes', random(5.00, 400.00)
FROM generate_series(1, 200000) AS id;

CREATE TABLE order_lines (
  order_id integer NOT NULL,
  line_number integer NOT NULL,
  product_id integer NOT NULL,
  quantity integer NOT NULL
);

-- The newest products have not sold yet.
INSERT INTO order_lines
SELECT 1 + n / 2, 1 + n % 2, random(1, 1992), random(1, 4)
FROM generate_series(0, 399999) AS n;

CREATE TABLE tickets (
  id integer PRIMARY KEY,
  sender text NOT NULL,
  subject text NOT NULL,
  opened_at timestamp NOT NULL
);

INSERT INTO tickets
SELECT id, 'customer' || random(1, 12000) || '@example.com',
       CASE WHEN random() < 0.02 THEN 'Refund for order ' ELSE 'Where is order ' END || random(1, 200000),
       TIMESTAMP '2023-01-01' + id * INTERVAL '25 minutes'
FROM generate_series(1, 40000) AS id;

ALTER TABLE orders ADD PRIMARY KEY (id), ADD FOREIGN KEY (customer_id) REFERENCES customers;
ALTER TABLE order_lines ADD PRIMARY KEY (order_id, line_number),
  ADD FOREIGN KEY (order_id) REFERENCES orders, ADD FOREIGN KEY (product_id) REFERENCES products;
CREATE INDEX ON orders (customer_id);
CREATE INDEX ON orders (warehouse_id);
CREATE INDEX ON order_lines (product_id);
VACUUM ANALYZE;
