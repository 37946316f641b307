-- Restoring a dump from before this version leaves its routines behind, so they
-- are replaced, and none depends on a table in a way that would stop its DROP.

-- A restore or a failover can make revisions repeat. The stamp tells commits apart.
ALTER TABLE syncstate_revisions
    ADD COLUMN stamp          bigint NOT NULL DEFAULT 0,
    ADD COLUMN previous_stamp bigint NOT NULL DEFAULT 0;

-- They would make counted IDs repeat too, and a late notification would then find another's message.
ALTER TABLE pgbus_spill
    ALTER id DROP IDENTITY,
    ALTER id SET DEFAULT uuid_hash_extended(gen_random_uuid(), 0);

-- A stamp is the clock in nanoseconds, above the one before, with random last digits.
CREATE OR REPLACE FUNCTION syncstate_stamp(previous bigint) RETURNS bigint LANGUAGE sql
AS $$ SELECT greatest((date_part('epoch', clock_timestamp()) * 1e6)::bigint * 1000, previous + 1) + (random() * 999)::bigint $$;

-- A standby or a restored copy shares all that is stored, so the microsecond at
-- which a server started is what tells it from another.
CREATE OR REPLACE FUNCTION lockstep_server() RETURNS bigint LANGUAGE sql STABLE
AS $$ SELECT (date_part('epoch', pg_postmaster_start_time()) * 1e6)::bigint $$;

-- Where a position comes from: this server, and this file of the counters. A restore
-- makes a new file, so what comes before and after it is told apart without a clock.
CREATE OR REPLACE FUNCTION syncstate_source() RETURNS bigint LANGUAGE sql STABLE
AS $$ SELECT lockstep_server() # (pg_relation_filenode('syncstate_revisions')::bigint << 31) $$;

-- Takes the family's lock. Later statements see what was committed while it waited.
CREATE OR REPLACE FUNCTION syncstate_lock(family_name text) RETURNS void LANGUAGE plpgsql
AS $$ BEGIN
    INSERT INTO syncstate_revisions (family, revision) VALUES (family_name, 0)
    ON CONFLICT (family) DO UPDATE SET revision = 0 WHERE false;
END $$;

-- Takes the family's lock, uses up revisions, and sends a delta when the
-- transaction commits. The changes are JSON objects, separated by commas.
CREATE OR REPLACE FUNCTION syncstate_announce(
    family_name text, subject text, changes bytea, revisions bigint, OUT last_revision bigint, OUT new_stamp bigint
) LANGUAGE plpgsql
AS $$
DECLARE
    previous bigint;
BEGIN
    INSERT INTO syncstate_revisions AS counter (family, revision, stamp) VALUES (family_name, revisions, syncstate_stamp(0))
    ON CONFLICT (family) DO UPDATE
    SET revision = counter.revision + revisions, stamp = syncstate_stamp(counter.stamp), previous_stamp = counter.stamp
    RETURNING revision, stamp, previous_stamp INTO last_revision, new_stamp, previous;

    PERFORM pgbus_publish(subject, convert_to(format(
        '{"version":1,"revision":%s,"stamp":%s,"previous":%s,"server":%s,"changes":[',
        last_revision, new_stamp, previous, syncstate_source()
    ), 'UTF8') || changes || ']}');
END $$;

-- For operators who edit rows by hand: a revision without its change is a gap, so every map hydrates.
CREATE OR REPLACE FUNCTION syncstate_reload(family_name text) RETURNS void LANGUAGE plpgsql
AS $$ BEGIN PERFORM syncstate_announce(family_name, 'syncstate.delta.' || family_name, '', 1); END $$;

-- The only judge of a response's life, and never NULL. A row's own expiry alone
-- decides; retention covers the rows without one.
CREATE OR REPLACE FUNCTION response_is_dead(expires_at timestamptz, created_at timestamptz, retention interval, moment timestamptz)
RETURNS boolean LANGUAGE sql STABLE
AS $$ SELECT expires_at IS NOT NULL AND expires_at <= moment
    OR expires_at IS NULL AND created_at <= moment - retention $$;

-- Commits a group of writes. The server ends a plain statement's transaction only
-- when the client's next message arrives, so a client that died just then would
-- keep the lock. A procedure can commit by itself.
--
-- Each checked key must hold a value with its SHA-256 digest, or none for NULL.
-- Otherwise nothing is written, and conflicts lists the keys that do not.
-- The retention and what follows it are NULL except for response_metadata.
CREATE OR REPLACE PROCEDURE syncstate_commit(
    family_name text, subject text, changes bytea, revisions bigint,
    deleted text[], keys text[], payloads bytea[], checked text[], digests bytea[],
    retention interval, owners text[], replicas text[], ttls interval[],
    INOUT last_revision bigint DEFAULT 0, INOUT new_stamp bigint DEFAULT 0, INOUT conflicts text[] DEFAULT NULL,
    INOUT server_id bigint DEFAULT 0
) LANGUAGE plpgsql
AS $$
DECLARE
    moment timestamptz;
    announced record;
BEGIN
    -- At a higher level, statements would not see what was committed during the wait for the lock.
    IF current_setting('transaction_isolation') <> 'read committed' THEN
        COMMIT;
        SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
    END IF;

    IF checked IS NOT NULL THEN
        PERFORM syncstate_lock(family_name);
        moment := clock_timestamp();
        SELECT array_agg(expected.key) INTO conflicts FROM unnest(checked, digests) AS expected (key, digest)
        WHERE digest IS DISTINCT FROM sha256(CASE WHEN retention IS NULL
            THEN (SELECT payload_json FROM syncstate_entries AS stored WHERE family = family_name AND stored.key = expected.key)
            ELSE (SELECT payload_json FROM response_metadata WHERE id = expected.key AND NOT response_is_dead(expires_at, created_at, retention, moment))
        END);
        IF conflicts IS NOT NULL THEN
            ROLLBACK;
            RETURN;
        END IF;
    END IF;

    announced := syncstate_announce(family_name, subject, changes, revisions);
    last_revision := announced.last_revision;
    new_stamp := announced.new_stamp;
    server_id := syncstate_source();

    IF retention IS NULL THEN
        IF deleted IS NOT NULL THEN
            DELETE FROM syncstate_entries WHERE family = family_name AND key = ANY(deleted);
        END IF;
        INSERT INTO syncstate_entries (family, key, payload_json) SELECT family_name, * FROM unnest(keys, payloads)
        ON CONFLICT (family, key) DO UPDATE SET payload_json = excluded.payload_json;
    ELSE
        -- A lifetime starts now that the lock is held, and not when the wait for it began.
        moment := clock_timestamp();
        IF deleted IS NOT NULL THEN
            DELETE FROM response_metadata WHERE id = ANY(deleted);
        END IF;
        INSERT INTO response_metadata AS stored (id, payload_json, owner, owner_replica, expires_at, created_at)
        SELECT id, payload_json, owner, owner_replica, moment + nullif(ttl, '0'), moment
        FROM unnest(keys, payloads, owners, replicas, ttls) AS given (id, payload_json, owner, owner_replica, ttl)
        ON CONFLICT (id) DO UPDATE SET
            payload_json = excluded.payload_json, owner = excluded.owner, owner_replica = excluded.owner_replica,
            expires_at = excluded.expires_at,
            -- A row that has outlived the retention starts afresh, or the write would be dead at once.
            created_at = CASE WHEN stored.created_at <= moment - retention THEN moment ELSE stored.created_at END;
    END IF;

    COMMIT; -- releases the lock, and sends the delta
END $$;

-- Deletes up to max_rows dead responses, announces that, and returns how many.
CREATE OR REPLACE FUNCTION response_purge(retention interval, max_rows bigint, family_name text, subject text)
RETURNS bigint LANGUAGE plpgsql
AS $$
DECLARE
    purged bigint;
    changes bytea;
BEGIN
    PERFORM syncstate_lock(family_name);
    WITH gone AS (
        DELETE FROM response_metadata WHERE id IN (
            SELECT id FROM response_metadata WHERE response_is_dead(expires_at, created_at, retention, now()) LIMIT max_rows
        ) RETURNING id
    )
    SELECT count(*), convert_to(string_agg(json_build_object('key', id)::text, ','), 'UTF8') INTO purged, changes FROM gone;
    IF purged > 0 THEN
        PERFORM syncstate_announce(family_name, subject, changes, purged);
    END IF;
    RETURN purged;
END $$;

-- The same as a transaction that commits by itself, like syncstate_commit.
CREATE OR REPLACE PROCEDURE response_sweep(retention interval, max_rows bigint, family_name text, subject text, INOUT purged bigint DEFAULT 0)
LANGUAGE plpgsql
AS $$ BEGIN
    COMMIT;
    SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
    purged := response_purge(retention, max_rows, family_name, subject);
    COMMIT;
END $$;
