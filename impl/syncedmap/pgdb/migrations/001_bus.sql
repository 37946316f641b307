CREATE TABLE pgbus_spill (
    id         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    payload    bytea NOT NULL,
    created_at timestamptz NOT NULL
);
CREATE INDEX ON pgbus_spill (created_at);

-- Any role may listen and notify on a channel whose name it knows. So the name
-- is random, and known only to the roles that may read this table.
CREATE TABLE pgbus_secret (secret uuid NOT NULL);
INSERT INTO pgbus_secret VALUES (gen_random_uuid());

-- Channels span a database. The schema keeps a copy of these tables from hearing
-- the original; an OID would too, but a restore changes it under the listeners.
CREATE FUNCTION pgbus_channel() RETURNS text LANGUAGE plpgsql STABLE
AS $$ BEGIN RETURN (SELECT 'pgbus_' || secret || '_' || hashtext(current_schema()) FROM pgbus_secret); END $$;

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
