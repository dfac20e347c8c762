-- A store of schema version 1, which every later release must open. Never change this file.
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

INSERT INTO multicrit_store VALUES
    (1, '{"overall": [1.0, 5.0], "service": [1.0, 5.0]}', '000102030405060708090a0b0c0d0e0f', 4);
INSERT INTO multicrit_reviews VALUES
    ('zoë/1', 'inn', '{"overall": 4.0, "service": 5.0}', 1700000001.5, 1),
    ('ann', 'inn', NULL, 1700000002, 2),
    ('ann', 'lodge', '{"overall": 2.0}', 1700000004, 4);
-- The user "bob".
INSERT INTO multicrit_forgotten VALUES (-4508518834727340387, 1700000003, 3);
