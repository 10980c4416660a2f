CREATE TABLE blog (id int PRIMARY KEY, url text UNIQUE, rating int, price numeric UNIQUE);
CREATE TABLE post (
  id int PRIMARY KEY, blog_id int NOT NULL REFERENCES blog, mirror_id int REFERENCES blog,
  price numeric REFERENCES blog (price), day int, rating int, title text
);
CREATE INDEX ON post (blog_id);

CREATE TABLE event (id int PRIMARY KEY, kind int);
CREATE TABLE old_event () INHERITS (event);

CREATE TABLE memo (id int PRIMARY KEY, owner text);
ALTER TABLE memo ENABLE ROW LEVEL SECURITY;
CREATE POLICY own ON memo USING (owner = current_user);

CREATE VIEW top_post AS SELECT id, day, rating FROM post WHERE rating > 0 AND title <> ALL ('{draft}');
CREATE VIEW top_day AS SELECT day, count(*) AS posts FROM top_post GROUP BY day;
CREATE VIEW rated WITH (security_barrier) AS SELECT id, rating FROM post WHERE rating <> 0;
CREATE VIEW all_memos AS SELECT id FROM memo;
CREATE VIEW memo_count AS SELECT count(*) FROM all_memos;

CREATE TABLE visit (blog_id int, seconds int) PARTITION BY RANGE (blog_id);
CREATE TABLE other_visit PARTITION OF visit DEFAULT;

-- Off the search path, citext is compared as text, but still sorted and grouped in its own way.
CREATE SCHEMA hidden;
CREATE EXTENSION citext SCHEMA hidden;
CREATE TABLE tag (post_id int NOT NULL, label hidden.citext NOT NULL);
