-- A store of schema version 2, which every later release must open. Never change this file.
CREATE TABLE multicrit_store (
    version INTEGER NOT NULL, scales TEXT NOT NULL, salt TEXT NOT NULL, sequence BIGINT NOT NULL,
    PRIMARY KEY (version)
);
CREATE TABLE multicrit_reviews (
    user_id TEXT NOT NULL, item_id TEXT NOT NULL, ratings TEXT, time DOUBLE PRECISION NOT NULL,
    sequence BIGINT NOT NULL,
    PRIMARY KEY (user_id, item_id)
);
CREATE INDEX ix_multicrit_reviews_sequence ON multicrit_reviews (sequence);
CREATE TABLE multicrit_forgotten (
    digest BIGINT NOT NULL, time DOUBLE PRECISION NOT NULL, sequence BIGINT NOT NULL,
    PRIMARY KEY (digest)
);
CREATE INDEX ix_multicrit_forgotten_sequence ON multicrit_forgotten (sequence);
CREATE TABLE multicrit_deleted (
    digest BIGINT NOT NULL, item_id TEXT NOT NULL, time DOUBLE PRECISION NOT NULL, sequence BIGINT NOT NULL,
    PRIMARY KEY (digest, item_id)
);
CREATE INDEX ix_multicrit_deleted_sequence ON multicrit_deleted (sequence);
CREATE TABLE multicrit_items (
    item_id TEXT NOT NULL, name TEXT NOT NULL, value TEXT NOT NULL, time DOUBLE PRECISION NOT NULL,
    sequence BIGINT NOT NULL,
    PRIMARY KEY (item_id, name)
);
CREATE INDEX ix_multicrit_items_sequence ON multicrit_items (sequence);

INSERT INTO multicrit_store VALUES
    (2, '{"overall": [1.0, 5.0], "service": [1.0, 5.0]}', '000102030405060708090a0b0c0d0e0f', 6);
INSERT INTO multicrit_reviews VALUES
    ('zoë/1', 'inn', '{"overall": 4.0, "service": 5.0}', 1700000001.5, 1),
    ('ann', 'lodge', '{"overall": 2.0}', 1700000004, 4);
-- The user "ann".
INSERT INTO multicrit_deleted VALUES (3457397347580867547, 'inn', 1700000002, 2);
-- The user "bob".
INSERT INTO multicrit_forgotten VALUES (-4508518834727340387, 1700000003, 3);
INSERT INTO multicrit_items VALUES
    ('spa', 'item', '"spa"', 1700000005, 5),
    ('spa', 'title', '"The Spa"', 1700000005, 5),
    ('spa', 'hidden', 'true', 1700000005, 5),
    ('spa', 'city', '"Bath"', 1700000005, 5),
    ('spa', 'price', '80.5', 1700000005, 5),
    ('spa', 'tags', '["pool", "quiet"]', 1700000005, 5),
    ('inn', 'item', '"inn"', 1700000005, 5),
    ('inn', 'city', 'null', 1700000005, 5),
    ('lodge', '', 'null', 1700000006, 6);
