CREATE TABLE line (id int PRIMARY KEY, order_id bigint, product_id int, quantity int, price numeric(6, 2));
CREATE TABLE product (id int PRIMARY KEY, title text, size int);
CREATE TABLE visit (customer_id int, page text, seconds int);
CREATE TABLE shelf (id int PRIMARY KEY, room text);
CREATE TABLE stock (shelf_id int NOT NULL REFERENCES shelf, spare_id int REFERENCES shelf, amount int, cents int);
INSERT INTO shelf VALUES (1, 'a'), (2, 'a'), (3, NULL);

ALTER PROCEDURE refill RENAME TO refill_common;
CREATE PROCEDURE refill(seed float8) LANGUAGE sql AS $$
  CALL refill_common(seed);
  DELETE FROM line;
  DELETE FROM product;
  DELETE FROM visit;
  DELETE FROM stock;
  INSERT INTO line
  SELECT g, pick('1', '2', '3', '9', NULL)::int, pick('1', '2', '9', NULL)::int, pick('0', '1', '7', NULL)::int,
         pick('1', '2.5', NULL)::numeric
  FROM generate_series(1, floor(random() * 14)::int) g;
  INSERT INTO product
  SELECT g, pick('a', 'b', NULL), pick('1', '2', NULL)::int FROM generate_series(1, floor(random() * 4)::int) g;
  INSERT INTO visit
  SELECT pick('1', '2', '4', NULL)::int, pick('a', 'b', NULL), pick('1', '5', NULL)::int
  FROM generate_series(1, floor(random() * 9)::int);
  INSERT INTO stock
  SELECT pick('1', '2', '3')::int, pick('1', NULL)::int, pick('0', '2', NULL)::int, pick('1', '5')::int
  FROM generate_series(1, floor(random() * 7)::int);
$$;
