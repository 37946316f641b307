-- A row, not a sequence: its lock makes revisions follow commit order, gap-free.
CREATE TABLE syncstate_revisions (
    family   text COLLATE "C" PRIMARY KEY,
    revision bigint NOT NULL
);

CREATE TABLE syncstate_entries (
    family       text COLLATE "C" NOT NULL,
    key          text COLLATE "C" NOT NULL,
    payload_json bytea NOT NULL,
    PRIMARY KEY (family, key)
);
