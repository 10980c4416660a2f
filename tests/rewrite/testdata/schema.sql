CREATE TYPE pair AS (low int, high int);

CREATE TABLE customer (
  id int PRIMARY KEY, name varchar(10) NOT NULL, referrer int, credit numeric, seen timestamptz, span pair
);
CREATE TABLE orders (
  id bigint PRIMARY KEY, customer_id int NOT NULL, coupon int, total numeric, weight float8, note text,
  label text COLLATE caseless, placed timestamp
);
CREATE INDEX ON orders (placed);
CREATE INDEX ON orders (lower(note));
CREATE VIEW unit_price AS SELECT customer_id, total / coupon AS price FROM orders;

-- Few distinct values, so that NULLs, duplicates, zeros and misses all occur.
CREATE FUNCTION pick(VARIADIC choices text[]) RETURNS text
RETURN choices[1 + floor(random() * cardinality(choices))];

CREATE PROCEDURE refill(seed float8) LANGUAGE sql AS $$
  DELETE FROM customer;
  DELETE FROM orders;
  SELECT setseed(seed);
  INSERT INTO customer
  SELECT g, pick('a', 'A', 'b', '1'), pick('0', '1', '2', '3', NULL)::int, pick('0', '1.0', '2', NULL)::numeric,
         pick('2024-01-01', NULL)::timestamptz, pick('(1,2)', '(1,)', '(,)', NULL)::pair
  FROM generate_series(1, floor(random() * 6)::int) g;
  INSERT INTO orders
  SELECT g, pick('1', '2', '3')::int, pick('0', '1', '2', NULL)::int, pick('0', '1.0', '1.00', '3', NULL)::numeric,
         pick('0.5', '2', NULL)::float8, pick('a', 'A', '1', '2', NULL), pick('a', 'A', NULL),
         pick('2024-01-01', '2024-01-02', NULL)::timestamp
  FROM generate_series(1, floor(random() * 8)::int) g;
$$;
