CREATE TABLE shop (id int PRIMARY KEY, city int);
CREATE TABLE outlet () INHERITS (shop);
