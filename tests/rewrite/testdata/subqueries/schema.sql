CREATE INDEX ON orders (customer_id);
CREATE INDEX ON customer (name, referrer);
