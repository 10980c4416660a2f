CREATE TYPE mood AS ENUM ('calm', 'glad');

CREATE TABLE event (
  id bigint PRIMARY KEY, n int, m int NOT NULL, r real, price numeric, day date, ts timestamp, tz timestamptz,
  code varchar(10), pad char(3), word text COLLATE caseless, token uuid, mood mood, doc jsonb, bare jsonb,
  tags text[], sizes bigint[], done boolean
);
CREATE INDEX ON event (n, m);
CREATE INDEX ON event (tz);
CREATE INDEX ON event (code, pad, word, token);
CREATE INDEX ON event USING gin (doc, tags, sizes);

ALTER PROCEDURE refill RENAME TO refill_orders;

CREATE FUNCTION any_moment() RETURNS text
RETURN pick('2024-01-01', '2024-01-01 23:59:59', '2024-01-02', '2024-01-31 12:00', '2023-12-31 23:00', '2024-01-01 BC',
            'infinity', NULL);

CREATE PROCEDURE refill(seed float8) LANGUAGE sql AS $$
  CALL refill_orders(seed);
  DELETE FROM event;
  INSERT INTO event
  SELECT g, pick('-3', '0', '1', '2', '5', NULL)::int, pick('1', '2', '3')::int, pick('0.1', '1', NULL)::real,
         pick('1.5', '2', 'NaN', NULL)::numeric, any_moment()::date, any_moment()::timestamp,
         any_moment()::timestamptz, pick('a', 'a%b', 'ab', '1', NULL), pick('a', '1', NULL), pick('a', 'A', NULL),
         pick('00000000-0000-0000-0000-00000000000a', NULL)::uuid, pick('calm', 'glad', NULL)::mood,
         pick('{"k": "1"}', '{"k": 1}', '{"k": 1.0}', '{"k": true}', '{"k": "a"}', '{"k": {"l": "a"}}', '["a"]',
              NULL)::jsonb,
         '{"k": "a"}', pick('{a,b}', '{1,NULL}', '{}', NULL)::text[], pick('{1,2}', '{NULL}', NULL)::bigint[],
         pick('true', 'false', NULL)::boolean
  FROM generate_series(1, floor(random() * 12)::int) g;
$$;
