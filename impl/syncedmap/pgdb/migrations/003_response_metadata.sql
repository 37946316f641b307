-- Only payload_json is ever decoded. The owner columns are copies for operators.
CREATE TABLE response_metadata (
    id            text COLLATE "C" PRIMARY KEY,
    owner         text NOT NULL,
    owner_replica text NOT NULL,
    payload_json  bytea NOT NULL,
    expires_at    timestamptz,
    created_at    timestamptz NOT NULL
);
CREATE INDEX ON response_metadata (owner);
CREATE INDEX ON response_metadata (owner_replica);
CREATE INDEX ON response_metadata (expires_at) WHERE expires_at IS NOT NULL;
CREATE INDEX ON response_metadata (created_at) WHERE expires_at IS NULL;
