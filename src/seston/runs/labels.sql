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

-- An audit draws the objects with the lowest tickets: a random number over the object's appeal.
-- It keeps what its model expected, so that no later model can change its intervals.
CREATE TABLE audits (
    audit TEXT PRIMARY KEY,  -- the seed of its random numbers
    drawn_at TEXT NOT NULL,
    model TEXT NOT NULL,
    classes TEXT NOT NULL,   -- JSON
    favoured TEXT NOT NULL,  -- JSON: some of the classes
    next_ticket REAL NOT NULL
);
-- Its population: a row for each sample and weight.
CREATE TABLE audited_samples (
    audit TEXT NOT NULL REFERENCES audits,
    sample TEXT NOT NULL,
    content_digest TEXT NOT NULL,
    weight REAL NOT NULL,
    objects INTEGER NOT NULL,            -- those that could be drawn
    least_appeal REAL NOT NULL,
    least_favoured_appeal REAL NOT NULL, -- for each unit of probability in the favoured classes
    expected TEXT NOT NULL               -- JSON: their summed probabilities, by class
);
CREATE TABLE draws (
    audit TEXT NOT NULL REFERENCES audits,
    sample TEXT NOT NULL,
    object TEXT NOT NULL,
    picture_hash TEXT NOT NULL,
    weight REAL NOT NULL,
    probability REAL NOT NULL,
    ticket REAL,             -- NULL, like the next two, if it was decided or drawn before
    appeal REAL,
    expected TEXT            -- JSON: its probabilities, by class
);
-- Drawn pictures that a later model learnt from.
CREATE TABLE trained_on (
    model TEXT NOT NULL,
    picture_hash TEXT NOT NULL,
    UNIQUE (model, picture_hash)
);

CREATE TRIGGER decisions_never_change BEFORE UPDATE ON decisions
BEGIN SELECT RAISE(ABORT, 'decisions are only appended'); END;
CREATE TRIGGER decisions_never_go BEFORE DELETE ON decisions
BEGIN SELECT RAISE(ABORT, 'decisions are only appended'); END;
