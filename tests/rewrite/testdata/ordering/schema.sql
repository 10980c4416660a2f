CREATE TABLE author (id int PRIMARY KEY, name varchar(10) NOT NULL, email text UNIQUE, profile json);
CREATE TABLE post (
  id bigint PRIMARY KEY, author_id int NOT NULL REFERENCES author, editor_id int REFERENCES author,
  topic varchar(10), day date NOT NULL, score int, price numeric, body text, span pair
);
CREATE TABLE reply (id int PRIMARY KEY, post_id bigint NOT NULL REFERENCES post, day date NOT NULL, likes int);
CREATE TABLE follow (reader int NOT NULL, author_id int);
CREATE INDEX ON post (author_id, day);
CREATE INDEX ON post (topic, score);
CREATE INDEX ON post (day);
CREATE INDEX ON post (score);
CREATE INDEX ON post (price);
CREATE INDEX ON post (span);
CREATE VIEW ratio AS SELECT id, score, 10 / score AS share FROM post;

-- Off the search path, citext is compared as text, but still sorted and grouped in its own way.
CREATE SCHEMA hidden;
CREATE EXTENSION citext SCHEMA hidden;
CREATE TABLE tag (post_id int NOT NULL, label hidden.citext NOT NULL);
CREATE INDEX ON tag (post_id, label);

CREATE OR REPLACE PROCEDURE refill(seed float8) LANGUAGE sql AS $$
  DELETE FROM follow;
  DELETE FROM reply;
  DELETE FROM post;
  DELETE FROM author;
  SELECT setseed(seed);
  INSERT INTO author SELECT g, pick('a', 'b', 'c'), pick('m' || g, NULL), '{}' FROM generate_series(1, 4) g;
  INSERT INTO post
  SELECT g, pick('1', '2', '3')::int, pick('1', '2', NULL)::int, pick('a', 'b', NULL),
         pick('2024-01-01', '2024-01-02', '2024-01-03')::date, pick('0', '1', '2', NULL)::int,
         pick('1.0', '1.00', '2', NULL)::numeric, pick('x', 'y', NULL), pick('(1,2)', '(1,)', NULL)::pair
  FROM generate_series(1, floor(random() * 12)::int) g;
  INSERT INTO reply
  SELECT id * 10 + g, id, pick('2024-01-01', '2024-01-04')::date, pick('0', '1', NULL)::int
  FROM post, generate_series(1, 3) g WHERE random() + 0 * id * g < 0.4;
  INSERT INTO follow SELECT pick('1', '2')::int, pick('1', '2', '3', NULL)::int FROM generate_series(1, 5);
$$;
