CREATE TABLE pgbus_spill (
    id         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    payload    bytea NOT NULL,
    created_at timestamptz NOT NULL
);
CREATE INDEX ON pgbus_spill (created_at);

-- Channels span a database, and tables only a schema. Naming the channel after
-- a table keeps deployments in different schemas from hearing each other.
CREATE FUNCTION pgbus_channel() RETURNS text LANGUAGE sql STABLE
AS $$ SELECT 'pgbus_' || 'pgbus_spill'::regclass::oid::text $$;

-- A notification reads version:kind:body:subject, and must be under 8000 bytes.
CREATE FUNCTION pgbus_publish(subject text, message bytea) RETURNS void LANGUAGE plpgsql
AS $$
DECLARE
    notification text;
    spilled bigint;
BEGIN
    IF octet_length(message) < 8000 THEN
        notification := '1:inline:' || encode(message, 'base64') || ':' || subject;
    END IF;
    IF notification IS NULL OR octet_length(notification) >= 8000 THEN
        INSERT INTO pgbus_spill (payload, created_at) VALUES (message, now()) RETURNING id INTO spilled;
        notification := '1:spill:' || spilled || ':' || subject;
    END IF;
    PERFORM pg_notify(pgbus_channel(), notification);
END
$$;
