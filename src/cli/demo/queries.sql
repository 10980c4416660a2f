-- name: unsold_products
SELECT id, name
FROM products
WHERE listed_on >= DATE '2024-10-20'
  AND id NOT IN (SELECT product_id FROM order_lines);

-- name: premium_products
SELECT p.name, p.category, p.price
FROM products p
WHERE p.price > 3 * (SELECT avg(q.price) FROM products q WHERE q.category = p.category)
ORDER BY p.price DESC, p.id;

-- name: yearly_spend
-- params: 42
-- params: 9001
WITH spend AS (
  SELECT customer_id, extract(year FROM placed_at) AS year, sum(total) AS total
  FROM orders
  GROUP BY customer_id, extract(year FROM placed_at)
)
SELECT this_year.total AS this_year, last_year.total AS last_year
FROM spend this_year
JOIN spend last_year ON last_year.customer_id = this_year.customer_id AND last_year.year = 2023
WHERE this_year.customer_id = $1 AND this_year.year = 2024;

-- name: gold_refunds
WITH refund_requests AS (
  SELECT sender, subject, opened_at FROM tickets WHERE subject LIKE 'Refund%'
)
SELECT c.name,
       (SELECT r.subject FROM refund_requests r WHERE r.sender = c.email ORDER BY r.opened_at DESC LIMIT 1) AS latest
FROM customers c
WHERE c.tier = 'gold'
ORDER BY c.id;

-- name: warehouse_orders
SELECT id, placed_at, total
FROM orders
WHERE warehouse_id = 9
ORDER BY id DESC
LIMIT 10;

-- name: oslo_tickets
SELECT count(*) AS tickets, max(t.opened_at) AS latest
FROM customers c
JOIN tickets t ON t.sender = c.email
WHERE c.city = 'Oslo' AND c.country = 'NO' AND c.currency = 'NOK'
  AND date_part('year', t.opened_at) = 2024 AND date_part('doy', t.opened_at) IN (136, 137);

-- name: order_details
SELECT p.name, l.quantity, p.price
FROM order_lines l
JOIN products p ON p.id = l.product_id
WHERE l.order_id = 123456
ORDER BY l.line_number;

-- name: next_to_pack
SELECT id
FROM orders
WHERE status = 'paid'
ORDER BY id
LIMIT 1
FOR UPDATE SKIP LOCKED;
