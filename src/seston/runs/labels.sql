-- What people decided, which cannot be computed again. Rows are only ever added.

CREATE TABLE decisions (
    id INTEGER PRIMARY KEY,
    sample TEXT NOT NULL,
    object TEXT NOT NULL,
    label TEXT,              -- NULL withdraws the decision before it
    picture_hash TEXT,       -- what was seen: an object's picture, or a whole frame
    box TEXT,                -- for a frame, JSON: its picture's file, and all its labelled boxes
    reviewer TEXT NOT NULL,
    origin TEXT NOT NULL,    -- the review page, a file or the source itself
    decided_at TEXT NOT NULL
);
CREATE INDEX decisions_by_object ON decisions (sample, object);

-- The user's tables. Sample sheets add up, cell by cell; the last taxa table stands alone.
CREATE TABLE given_tables (
    id INTEGER PRIMARY KEY,
    kind TEXT NOT NULL,      -- samples, taxa, or classes that were renamed in review
    origin TEXT NOT NULL,
    content TEXT NOT NULL,   -- JSON: the values by column, for each sample or label
    given_at TEXT NOT NULL
);

-- An audit's draw is valid only with its population, and each drawn object's probability.
CREATE TABLE audits (
    id INTEGER PRIMARY KEY,
    drawn_at TEXT NOT NULL,
    model TEXT NOT NULL,
    design TEXT NOT NULL     -- JSON
);
CREATE TABLE audited_samples (
    audit INTEGER NOT NULL REFERENCES audits,
    sample TEXT NOT NULL,
    objects INTEGER NOT NULL,
    content_digest TEXT NOT NULL
);
CREATE TABLE draws (
    audit INTEGER NOT NULL REFERENCES audits,
    sample TEXT NOT NULL,
    object TEXT NOT NULL,
    picture_hash TEXT NOT NULL,
    probability REAL NOT NULL
);

CREATE TRIGGER decisions_never_change BEFORE UPDATE ON decisions
BEGIN SELECT RAISE(ABORT, 'decisions are only appended'); END;
CREATE TRIGGER decisions_never_go BEFORE DELETE ON decisions
BEGIN SELECT RAISE(ABORT, 'decisions are only appended'); END;
