SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
CREATE FUNCTION public.allow_only_erasure() RETURNS trigger
    LANGUAGE plpgsql
    SET search_path TO '$user', 'public'
    AS $$
    BEGIN
        IF coalesce((
    SELECT substr(topic, 1, 8) = 'erasing.' FROM stored_events
    WHERE originator_id = OLD.originator_id
      AND (substr(topic, 1, 8) = 'erasing.' OR substr(topic, 1, 7) = 'erased.')
    ORDER BY originator_version DESC LIMIT 1), false)
    AND NEW.originator_id = OLD.originator_id AND NEW.originator_version = OLD.originator_version AND NEW.notification_id = OLD.notification_id THEN RETURN NEW; END IF;
        RAISE EXCEPTION 'the log is append-only';
    END $$;
CREATE FUNCTION public.mark_rows_deleted() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
    BEGIN
        EXECUTE 'UPDATE ' || quote_ident(TG_TABLE_SCHEMA) || '.projection_positions '
            || 'SET error = ''rows were deleted'' WHERE name = ''missions''';
        RETURN NULL;
    END $$;
CREATE FUNCTION public.refuse_log_change() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
    BEGIN RAISE EXCEPTION 'the log is append-only'; END $$;
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE public.attempt_rows (
    node text NOT NULL COLLATE pg_catalog."C",
    number integer NOT NULL,
    mission text COLLATE pg_catalog."C",
    owner text,
    worker text,
    model text,
    outcome text,
    error text,
    waited text,
    conversation text,
    transcript text,
    dispatched_at bigint,
    ended_at bigint,
    run_ms bigint,
    input_tokens bigint,
    output_tokens bigint,
    weight double precision,
    cost double precision,
    details text
);
CREATE TABLE public.stored_events (
    originator_id text NOT NULL COLLATE pg_catalog."C",
    originator_version bigint NOT NULL,
    topic text NOT NULL,
    state bytea NOT NULL,
    notification_id bigint NOT NULL
);
CREATE VIEW public.events AS
 SELECT stored_events.notification_id AS "position",
    stored_events.originator_id AS stream,
    stored_events.originator_version AS version,
    split_part(stored_events.topic, '.'::text, 1) AS type,
    to_timestamp(((((s.stored ->> 'at'::text))::bigint)::double precision / (1000)::double precision)) AS at,
    COALESCE((s.stored #>> '{event,node}'::text[]), (s.stored #>> '{event,root,id}'::text[])) AS node,
    (s.stored -> 'event'::text) AS event
   FROM public.stored_events,
    LATERAL ( SELECT (convert_from(stored_events.state, 'UTF8'::name))::jsonb AS stored) s;
CREATE TABLE public.mission_rows (
    id text NOT NULL COLLATE pg_catalog."C",
    title text,
    status text,
    result text,
    paused text,
    owner text,
    worker text,
    directory text,
    request_key text,
    troubled boolean,
    had_trouble boolean,
    read boolean,
    archived boolean,
    deleted boolean,
    settled boolean,
    questions integer,
    node_count integer,
    unfinished integer,
    tokens bigint,
    created_at bigint,
    ended_at bigint,
    first_position bigint,
    "position" bigint,
    queue_ms bigint,
    run_ms bigint,
    total_ms bigint,
    cost double precision,
    caveats text
);
CREATE TABLE public.node_rows (
    id text NOT NULL COLLATE pg_catalog."C",
    mission text COLLATE pg_catalog."C",
    parent text COLLATE pg_catalog."C",
    owner text,
    title text,
    status text,
    unit text,
    worker text,
    waiting_for text,
    cause text,
    reason text,
    depth integer,
    attempts integer,
    failures integer,
    stalls integer,
    hangs integer,
    spawn_failures integer,
    created_at bigint,
    ended_at bigint,
    queue_ms bigint,
    run_ms bigint,
    total_ms bigint,
    weight double precision,
    troubled boolean,
    details text
);
CREATE VIEW public.engine AS
 SELECT a.running,
        CASE
            WHEN a.running THEN ( SELECT events.at
               FROM public.events
              WHERE ((events.stream = 'engine'::text) AND (events.type = 'engine-started'::text))
              ORDER BY events.version DESC
             LIMIT 1)
            ELSE ( SELECT events.at
               FROM public.events
              ORDER BY events."position" DESC
             LIMIT 1)
        END AS since,
        CASE
            WHEN (NOT a.running) THEN 'Nothing is running. To carry on: mission serve'::text
            ELSE NULL::text
        END AS advice,
    (( SELECT ((events.event #>> '{room,capacity}'::text[]))::double precision AS float8
           FROM public.events
          WHERE ((events.stream = 'engine'::text) AND (events.type = ANY (ARRAY['engine-started'::text, 'resized'::text])))
          ORDER BY events.version DESC
         LIMIT 1) * COALESCE(( SELECT ((events.event #>> '{share}'::text[]))::double precision AS float8
           FROM public.events
          WHERE ((events.stream = 'engine'::text) AND (events.type = ANY (ARRAY['engine-started'::text, 'narrowed'::text])))
          ORDER BY events.version DESC
         LIMIT 1), (1)::double precision)) AS capacity,
        CASE
            WHEN a.running THEN c.used
            ELSE (0)::double precision
        END AS used,
    ( SELECT ((events.event #>> '{room,max_concurrent}'::text[]))::bigint AS int8
           FROM public.events
          WHERE ((events.stream = 'engine'::text) AND (events.type = ANY (ARRAY['engine-started'::text, 'resized'::text])))
          ORDER BY events.version DESC
         LIMIT 1) AS slots,
        CASE
            WHEN a.running THEN c.workers
            ELSE (0)::bigint
        END AS workers,
    COALESCE((( SELECT events.type
           FROM public.events
          WHERE ((events.stream = 'engine'::text) AND (events.type = ANY (ARRAY['engine-started'::text, 'gate-closed'::text, 'gate-opened'::text])))
          ORDER BY events.version DESC
         LIMIT 1) = 'gate-closed'::text), false) AS memory_short,
    ( SELECT ((events.event #>> '{room,memory_floor}'::text[]))::bigint AS int8
           FROM public.events
          WHERE ((events.stream = 'engine'::text) AND (events.type = ANY (ARRAY['engine-started'::text, 'resized'::text])))
          ORDER BY events.version DESC
         LIMIT 1) AS memory_floor,
    ( SELECT ((events.event #>> '{free_memory}'::text[]))::bigint AS int8
           FROM public.events
          WHERE ((events.stream = 'engine'::text) AND (events.type = ANY (ARRAY['engine-started'::text, 'gate-closed'::text, 'gate-opened'::text])))
          ORDER BY events.version DESC
         LIMIT 1) AS free_memory
   FROM ( SELECT COALESCE(((( SELECT events.type
                   FROM public.events
                  WHERE ((events.stream = 'engine'::text) AND (events.type = ANY (ARRAY['engine-started'::text, 'engine-stopped'::text])))
                  ORDER BY events.version DESC
                 LIMIT 1) = 'engine-started'::text) AND (pg_is_in_recovery() OR (EXISTS ( SELECT
                   FROM (pg_locks
                     JOIN pg_database ON ((pg_database.oid = pg_locks.database)))
                  WHERE ((pg_locks.locktype = 'advisory'::text) AND pg_locks.granted AND (pg_database.datname = current_database()) AND (pg_locks.classid = (1835627265)::oid) AND (pg_locks.objid = ( SELECT (hashtext((pg_namespace.nspname)::text))::oid AS hashtext
                           FROM (pg_namespace
                             JOIN pg_class ON ((pg_class.relnamespace = pg_namespace.oid)))
                          WHERE (pg_class.oid = ('public.stored_events'::regclass)::oid)))))))), false) AS running) a,
    ( SELECT COALESCE(sum(b.cores), (0)::double precision) AS used,
            count(*) FILTER (WHERE (b.cores > (0)::double precision)) AS workers
           FROM ( SELECT (((n.details)::jsonb #>> '{load}'::text[]))::double precision AS cores
                   FROM ( SELECT node_rows.id,
                            node_rows.mission,
                            node_rows.parent,
                            node_rows.owner,
                            node_rows.title,
                            node_rows.status,
                            node_rows.unit,
                            node_rows.worker,
                            node_rows.waiting_for,
                            node_rows.cause,
                            node_rows.reason,
                            node_rows.depth,
                            node_rows.attempts,
                            node_rows.failures,
                            node_rows.stalls,
                            node_rows.hangs,
                            node_rows.spawn_failures,
                            node_rows.created_at,
                            node_rows.ended_at,
                            node_rows.queue_ms,
                            node_rows.run_ms,
                            node_rows.total_ms,
                            node_rows.weight,
                            node_rows.troubled,
                            node_rows.details
                           FROM (public.mission_rows
                             JOIN public.node_rows ON ((node_rows.mission = mission_rows.id)))
                          WHERE (mission_rows.settled = false)) n) b) c;
CREATE VIEW public.attempts AS
 SELECT attempt_rows.node,
    attempt_rows.number,
    attempt_rows.mission,
    attempt_rows.worker,
    attempt_rows.model,
    attempt_rows.weight,
    attempt_rows.outcome,
    attempt_rows.error,
    to_timestamp(((attempt_rows.dispatched_at)::double precision / (1000)::double precision)) AS dispatched_at,
    to_timestamp(((attempt_rows.ended_at)::double precision / (1000)::double precision)) AS ended_at,
    attempt_rows.run_ms,
    attempt_rows.input_tokens,
    attempt_rows.output_tokens,
    attempt_rows.cost,
    attempt_rows.conversation,
    attempt_rows.transcript,
        CASE
            WHEN ((attempt_rows.outcome IS NULL) AND (NOT machine.engine_runs)) THEN 'stopped'::text
            WHEN (attempt_rows.outcome IS NULL) THEN 'running'::text
            WHEN ((attempt_rows.outcome <> ALL (ARRAY['submitted'::text, 'decomposed'::text, 'asked'::text, 'paused'::text])) AND (attempt_rows.outcome <> ALL (ARRAY['cancelled'::text, 'restart'::text]))) THEN 'failure'::text
            WHEN (attempt_rows.outcome = ANY (ARRAY['cancelled'::text, 'restart'::text, 'paused'::text])) THEN attempt_rows.outcome
            ELSE 'success'::text
        END AS kind,
    ((attempt_rows.details)::jsonb #>> '{verdict}'::text[]) AS verdict,
    (((attempt_rows.details)::jsonb #>> '{exit_status}'::text[]))::bigint AS exit_status,
    ((attempt_rows.details)::jsonb #>> '{signal}'::text[]) AS signal,
    ((attempt_rows.details)::jsonb #>> '{reason}'::text[]) AS reason
   FROM (public.attempt_rows
     LEFT JOIN ( SELECT engine.running AS engine_runs
           FROM public.engine) machine ON (true));
CREATE VIEW public.failure_causes AS
 SELECT ('1970-01-01'::date + ((attempt_rows.ended_at / 86400000))::integer) AS day,
        CASE attempt_rows.worker
            WHEN 'review'::text THEN ( SELECT made.worker
               FROM public.attempt_rows made
              WHERE ((made.node = attempt_rows.node) AND (made.number < attempt_rows.number) AND (made.worker <> 'review'::text))
              ORDER BY made.number DESC
             LIMIT 1)
            ELSE attempt_rows.worker
        END AS worker,
    attempt_rows.outcome AS cause,
    count(*) AS attempts,
    count(DISTINCT attempt_rows.node) AS nodes
   FROM public.attempt_rows
  WHERE ((attempt_rows.outcome <> ALL (ARRAY['submitted'::text, 'decomposed'::text, 'asked'::text, 'paused'::text])) AND (attempt_rows.outcome <> ALL (ARRAY['cancelled'::text, 'restart'::text])))
  GROUP BY ('1970-01-01'::date + ((attempt_rows.ended_at / 86400000))::integer),
        CASE attempt_rows.worker
            WHEN 'review'::text THEN ( SELECT made.worker
               FROM public.attempt_rows made
              WHERE ((made.node = attempt_rows.node) AND (made.number < attempt_rows.number) AND (made.worker <> 'review'::text))
              ORDER BY made.number DESC
             LIMIT 1)
            ELSE attempt_rows.worker
        END, attempt_rows.outcome;
CREATE TABLE public.tally_rows (
    hour bigint NOT NULL,
    owner text NOT NULL COLLATE pg_catalog."C",
    worker text NOT NULL COLLATE pg_catalog."C",
    kind text NOT NULL COLLATE pg_catalog."C",
    name text NOT NULL COLLATE pg_catalog."C",
    amount double precision NOT NULL
);
CREATE VIEW public.load AS
 WITH RECURSIVE changes AS MATERIALIZED (
         SELECT tally_rows.hour AS n,
            COALESCE(sum(tally_rows.amount) FILTER (WHERE ((tally_rows.kind = 'load'::text) AND (tally_rows.name = 'cores'::text))), (0)::double precision) AS cores,
            COALESCE(sum(tally_rows.amount) FILTER (WHERE ((tally_rows.kind = 'load'::text) AND (tally_rows.name = 'spared'::text))), (0)::double precision) AS spared
           FROM public.tally_rows
          WHERE (tally_rows.kind = 'load'::text)
          GROUP BY tally_rows.hour
        ), rooms AS MATERIALIZED (
         SELECT events.version,
            events.at,
            ((events.event #>> '{room,capacity}'::text[]))::double precision AS capacity
           FROM public.events
          WHERE ((events.stream = 'engine'::text) AND (events.type = ANY (ARRAY['engine-started'::text, 'resized'::text])))
        ), bounds AS MATERIALIZED (
         SELECT min(changes_1.n) AS first_hour,
            max(changes_1.n) AS last_hour,
            sum(changes_1.cores) AS open_cores,
                CASE
                    WHEN ( SELECT engine.running
                       FROM public.engine) THEN ((EXTRACT(epoch FROM now()) * (1000)::numeric))::bigint
                    ELSE ( SELECT (((convert_from(stored_events.state, 'UTF8'::name))::jsonb #>> '{at}'::text[]))::bigint AS int8
                       FROM public.stored_events
                      ORDER BY stored_events.notification_id DESC
                     LIMIT 1)
                END AS now_ms
           FROM changes changes_1
        ), hours(n) AS (
         SELECT bounds_1.first_hour
           FROM bounds bounds_1
          WHERE (bounds_1.first_hour IS NOT NULL)
        UNION ALL
         SELECT (hours_1.n + 1)
           FROM hours hours_1,
            bounds bounds_1
          WHERE ((hours_1.n < bounds_1.last_hour) OR ((bounds_1.open_cores > (0)::double precision) AND (hours_1.n < (bounds_1.now_ms / 3600000))))
        )
 SELECT to_timestamp((((hours.n * 3600000))::double precision / (1000)::double precision)) AS hour,
    ((((sum(COALESCE(changes.cores, (0)::double precision)) OVER (ORDER BY hours.n) * (
        CASE
            WHEN (hours.n = (bounds.now_ms / 3600000)) THEN (bounds.now_ms - (hours.n * 3600000))
            ELSE (3600000)::bigint
        END)::double precision) - COALESCE(changes.spared, (0)::double precision)) / (4)::double precision) / (3600000)::double precision) AS used,
    ( SELECT rooms.capacity
           FROM rooms
          WHERE (rooms.at < to_timestamp(((((hours.n + 1) * 3600000))::double precision / (1000)::double precision)))
          ORDER BY rooms.version DESC
         LIMIT 1) AS capacity
   FROM ((hours
     CROSS JOIN bounds)
     LEFT JOIN changes ON ((changes.n = hours.n)));
CREATE TABLE public.mission_schema (
    version_num character varying(32) NOT NULL
);
CREATE VIEW public.missions AS
 SELECT mission_rows.id,
    mission_rows.title,
    mission_rows.status,
    mission_rows.result,
    mission_rows.owner,
    mission_rows.worker,
    mission_rows.directory,
    mission_rows.troubled,
    mission_rows.paused,
    mission_rows.questions,
    mission_rows.archived,
    mission_rows.deleted,
    mission_rows.node_count,
    mission_rows.unfinished,
    mission_rows.tokens,
    mission_rows.cost,
    to_timestamp(((mission_rows.created_at)::double precision / (1000)::double precision)) AS created_at,
    to_timestamp(((mission_rows.ended_at)::double precision / (1000)::double precision)) AS ended_at,
    mission_rows.queue_ms,
    mission_rows.run_ms,
    mission_rows.total_ms,
        CASE
            WHEN ((mission_rows.status = 'failed'::text) AND (( SELECT node_rows.cause
               FROM public.node_rows
              WHERE (node_rows.id = mission_rows.id)) = 'cancelled'::text)) THEN 'cancelled'::text
            WHEN (mission_rows.status = ANY (ARRAY['done'::text, 'failed'::text])) THEN mission_rows.status
            WHEN (mission_rows.paused IS NOT NULL) THEN 'paused'::text
            WHEN (mission_rows.questions > 0) THEN 'asking'::text
            WHEN (NOT machine.engine_runs) THEN 'stopped'::text
            WHEN (mission_rows.status = ANY (ARRAY['ready'::text, 'interrupted'::text])) THEN 'queued'::text
            ELSE 'running'::text
        END AS state
   FROM (public.mission_rows
     LEFT JOIN ( SELECT engine.running AS engine_runs
           FROM public.engine) machine ON (true));
CREATE VIEW public.node_events AS
 SELECT concerned.id AS node,
    events."position",
    events.stream,
    events.version,
    events.type,
    events.at,
    events.event
   FROM public.events,
    LATERAL ( SELECT events.node AS id
          WHERE (events.node IS NOT NULL)
        UNION ALL
         SELECT COALESCE(((child.value)::jsonb #>> '{id}'::text[]), ((child.value)::jsonb #>> '{reused}'::text[])) AS id
           FROM jsonb_array_elements_text((events.event -> 'children'::text)) child(value)
          WHERE (events.type = 'decomposed'::text)
        UNION ALL
         SELECT reopened.value AS id
           FROM jsonb_array_elements_text((events.event -> 'reopened'::text)) reopened(value)
          WHERE ((events.type = 'retried'::text) AND (reopened.value <> events.node))) concerned;
CREATE VIEW public.nodes AS
 SELECT node_rows.id,
    node_rows.mission,
    node_rows.parent,
    node_rows.title,
    node_rows.status,
    node_rows.depth,
    node_rows.unit,
    node_rows.weight,
    node_rows.worker,
    node_rows.waiting_for,
    node_rows.troubled,
    node_rows.attempts,
    node_rows.failures,
    node_rows.stalls,
    node_rows.hangs,
    node_rows.spawn_failures,
    node_rows.cause,
    node_rows.reason,
    to_timestamp(((node_rows.created_at)::double precision / (1000)::double precision)) AS created_at,
    to_timestamp(((node_rows.ended_at)::double precision / (1000)::double precision)) AS ended_at,
    node_rows.queue_ms,
    node_rows.run_ms,
    node_rows.total_ms,
        CASE
            WHEN (node_rows.cause = 'cancelled'::text) THEN node_rows.cause
            WHEN ((node_rows.status = 'running'::text) AND (NOT machine.engine_runs)) THEN 'stopped'::text
            ELSE node_rows.status
        END AS state,
    ( SELECT (sum((COALESCE(attempt_rows.input_tokens, (0)::bigint) + COALESCE(attempt_rows.output_tokens, (0)::bigint))))::bigint AS sum
           FROM public.attempt_rows
          WHERE ((attempt_rows.node = node_rows.id) AND (COALESCE(attempt_rows.input_tokens, attempt_rows.output_tokens) IS NOT NULL))) AS tokens,
    ( SELECT sum(attempt_rows.cost) AS sum
           FROM public.attempt_rows
          WHERE (attempt_rows.node = node_rows.id)) AS cost
   FROM (public.node_rows
     LEFT JOIN ( SELECT engine.running AS engine_runs
           FROM public.engine) machine ON (true));
CREATE TABLE public.projection_positions (
    name text NOT NULL,
    "position" bigint NOT NULL,
    error text
);
CREATE VIEW public.throughput AS
 SELECT to_timestamp((((tally_rows.hour * 3600000))::double precision / (1000)::double precision)) AS hour,
    (round((COALESCE(sum(tally_rows.amount) FILTER (WHERE ((tally_rows.kind = 'sums'::text) AND (tally_rows.name = 'nodes_done'::text))), (0)::double precision))::numeric))::bigint AS nodes_done,
    (round(((COALESCE(sum(tally_rows.amount) FILTER (WHERE ((tally_rows.kind = 'sums'::text) AND (tally_rows.name = 'nodes_failed'::text))), (0)::double precision) - COALESCE(sum(tally_rows.amount) FILTER (WHERE ((tally_rows.kind = 'sums'::text) AND (tally_rows.name = 'nodes_cancelled'::text))), (0)::double precision)))::numeric))::bigint AS nodes_failed,
    (round((COALESCE(sum(tally_rows.amount) FILTER (WHERE ((tally_rows.kind = 'sums'::text) AND (tally_rows.name = 'missions_done'::text))), (0)::double precision))::numeric))::bigint AS missions_done,
    (round(((COALESCE(sum(tally_rows.amount) FILTER (WHERE ((tally_rows.kind = 'sums'::text) AND (tally_rows.name = 'missions_failed'::text))), (0)::double precision) - COALESCE(sum(tally_rows.amount) FILTER (WHERE ((tally_rows.kind = 'sums'::text) AND (tally_rows.name = 'missions_cancelled'::text))), (0)::double precision)))::numeric))::bigint AS missions_failed,
    (round((COALESCE(sum(tally_rows.amount) FILTER (WHERE ((tally_rows.kind = 'sums'::text) AND (tally_rows.name = 'nodes_cancelled'::text))), (0)::double precision))::numeric))::bigint AS nodes_cancelled,
    (round((COALESCE(sum(tally_rows.amount) FILTER (WHERE ((tally_rows.kind = 'sums'::text) AND (tally_rows.name = 'missions_cancelled'::text))), (0)::double precision))::numeric))::bigint AS missions_cancelled
   FROM public.tally_rows
  WHERE (tally_rows.kind = 'sums'::text)
  GROUP BY tally_rows.hour
 HAVING ((COALESCE(sum(tally_rows.amount) FILTER (WHERE ((tally_rows.kind = 'sums'::text) AND (tally_rows.name = 'nodes_done'::text))), (0)::double precision) + COALESCE(sum(tally_rows.amount) FILTER (WHERE ((tally_rows.kind = 'sums'::text) AND (tally_rows.name = 'nodes_failed'::text))), (0)::double precision)) > (0)::double precision);
CREATE VIEW public.timing AS
 SELECT days.day,
    days.worker,
    (round(((days.nodes_done + days.nodes_failed))::numeric))::bigint AS nodes,
    (round(((days.queue_ms / days.ran))::numeric))::bigint AS mean_queue_ms,
    (round((GREATEST((days.top_queue_ms)::double precision, (days.queue_ms / days.ran)))::numeric))::bigint AS max_queue_ms,
    (round(((days.run_ms / days.ran))::numeric))::bigint AS mean_run_ms,
    (round((GREATEST((days.top_run_ms)::double precision, (days.run_ms / days.ran)))::numeric))::bigint AS max_run_ms
   FROM ( SELECT ('1970-01-01'::date + (((tally_rows.hour * 3600000) / 86400000))::integer) AS day,
            tally_rows.worker,
            COALESCE(sum(tally_rows.amount) FILTER (WHERE ((tally_rows.kind = 'sums'::text) AND (tally_rows.name = 'nodes_done'::text))), (0)::double precision) AS nodes_done,
            COALESCE(sum(tally_rows.amount) FILTER (WHERE ((tally_rows.kind = 'sums'::text) AND (tally_rows.name = 'nodes_failed'::text))), (0)::double precision) AS nodes_failed,
            COALESCE(sum(tally_rows.amount) FILTER (WHERE ((tally_rows.kind = 'sums'::text) AND (tally_rows.name = 'queue_ms'::text))), (0)::double precision) AS queue_ms,
            COALESCE(sum(tally_rows.amount) FILTER (WHERE ((tally_rows.kind = 'sums'::text) AND (tally_rows.name = 'run_ms'::text))), (0)::double precision) AS run_ms,
            sum(tally_rows.amount) FILTER (WHERE (tally_rows.kind = 'run_ms'::text)) AS ran,
            max((tally_rows.name)::bigint) FILTER (WHERE (tally_rows.kind = 'queue_ms'::text)) AS top_queue_ms,
            max((tally_rows.name)::bigint) FILTER (WHERE (tally_rows.kind = 'run_ms'::text)) AS top_run_ms
           FROM public.tally_rows
          GROUP BY ('1970-01-01'::date + (((tally_rows.hour * 3600000) / 86400000))::integer), tally_rows.worker) days
  WHERE ((days.nodes_done + days.nodes_failed) > (0)::double precision);
CREATE VIEW public.trouble AS
 SELECT node_rows.id AS node,
    node_rows.mission,
    node_rows.worker,
    node_rows.status,
    (node_rows.troubled AND (node_rows.status <> ALL (ARRAY['done'::text, 'failed'::text]))) AS troubled,
    (node_rows.troubled OR (((node_rows.details)::jsonb #>> '{was_troubled}'::text[]) IS NOT NULL)) AS was_troubled,
    bad.failed_attempts,
    bad.stalls,
    bad.hangs,
    ( SELECT attempt_rows.outcome
           FROM public.attempt_rows
          WHERE ((attempt_rows.node = node_rows.id) AND (attempt_rows.number = bad.latest))) AS last_cause,
    to_timestamp(((bad.first_at)::double precision / (1000)::double precision)) AS first_at,
    to_timestamp(((bad.last_at)::double precision / (1000)::double precision)) AS last_at
   FROM (public.node_rows
     JOIN ( SELECT attempt_rows.node AS failed_node,
            count(*) AS failed_attempts,
            max(attempt_rows.number) AS latest,
            count(*) FILTER (WHERE (attempt_rows.outcome = 'stalled'::text)) AS stalls,
            count(*) FILTER (WHERE (attempt_rows.outcome = 'hung'::text)) AS hangs,
            min(attempt_rows.ended_at) AS first_at,
            max(attempt_rows.ended_at) AS last_at
           FROM public.attempt_rows
          WHERE ((attempt_rows.outcome <> ALL (ARRAY['submitted'::text, 'decomposed'::text, 'asked'::text, 'paused'::text])) AND (attempt_rows.outcome <> ALL (ARRAY['cancelled'::text, 'restart'::text])))
          GROUP BY attempt_rows.node) bad ON ((bad.failed_node = node_rows.id)));
CREATE VIEW public.usage AS
 SELECT ('1970-01-01'::date + (((tally_rows.hour * 3600000) / 86400000))::integer) AS day,
    tally_rows.worker,
    (round((COALESCE(sum(tally_rows.amount) FILTER (WHERE ((tally_rows.kind = 'sums'::text) AND (tally_rows.name = 'attempts'::text))), (0)::double precision))::numeric))::bigint AS attempts,
        CASE
            WHEN (COALESCE(sum(tally_rows.amount) FILTER (WHERE ((tally_rows.kind = 'sums'::text) AND (tally_rows.name = 'with_input_tokens'::text))), (0)::double precision) > (0)::double precision) THEN (round((COALESCE(sum(tally_rows.amount) FILTER (WHERE ((tally_rows.kind = 'sums'::text) AND (tally_rows.name = 'input_tokens'::text))), (0)::double precision))::numeric))::bigint
            ELSE NULL::bigint
        END AS input_tokens,
        CASE
            WHEN (COALESCE(sum(tally_rows.amount) FILTER (WHERE ((tally_rows.kind = 'sums'::text) AND (tally_rows.name = 'with_output_tokens'::text))), (0)::double precision) > (0)::double precision) THEN (round((COALESCE(sum(tally_rows.amount) FILTER (WHERE ((tally_rows.kind = 'sums'::text) AND (tally_rows.name = 'output_tokens'::text))), (0)::double precision))::numeric))::bigint
            ELSE NULL::bigint
        END AS output_tokens,
        CASE
            WHEN (COALESCE(sum(tally_rows.amount) FILTER (WHERE ((tally_rows.kind = 'sums'::text) AND (tally_rows.name = 'with_cost'::text))), (0)::double precision) > (0)::double precision) THEN (COALESCE(sum(tally_rows.amount) FILTER (WHERE ((tally_rows.kind = 'sums'::text) AND (tally_rows.name = 'cost'::text))), (0)::double precision) / ('1000000000'::numeric)::double precision)
            ELSE NULL::double precision
        END AS cost,
        CASE
            WHEN (tally_rows.worker = 'review'::text) THEN (0)::bigint
            ELSE (round(((COALESCE(sum(tally_rows.amount) FILTER (WHERE ((tally_rows.kind = 'sums'::text) AND (tally_rows.name = 'attempts'::text))), (0)::double precision) - COALESCE(sum(tally_rows.amount) FILTER (WHERE ((tally_rows.kind = 'sums'::text) AND (tally_rows.name = 'with_cost'::text))), (0)::double precision)))::numeric))::bigint
        END AS attempts_without_cost
   FROM public.tally_rows
  WHERE (tally_rows.kind = 'sums'::text)
  GROUP BY ('1970-01-01'::date + (((tally_rows.hour * 3600000) / 86400000))::integer), tally_rows.worker
 HAVING (COALESCE(sum(tally_rows.amount) FILTER (WHERE ((tally_rows.kind = 'sums'::text) AND (tally_rows.name = 'attempts'::text))), (0)::double precision) > (0)::double precision);
CREATE VIEW public.waiting AS
 WITH claims AS MATERIALIZED (
         SELECT u.id,
            u.unit,
            ((u.details)::jsonb #>> '{claim}'::text[]) AS claim,
            COALESCE((((u.details)::jsonb #>> '{queued_at}'::text[]))::bigint, u.created_at) AS since
           FROM ( SELECT node_rows.id,
                    node_rows.mission,
                    node_rows.parent,
                    node_rows.owner,
                    node_rows.title,
                    node_rows.status,
                    node_rows.unit,
                    node_rows.worker,
                    node_rows.waiting_for,
                    node_rows.cause,
                    node_rows.reason,
                    node_rows.depth,
                    node_rows.attempts,
                    node_rows.failures,
                    node_rows.stalls,
                    node_rows.hangs,
                    node_rows.spawn_failures,
                    node_rows.created_at,
                    node_rows.ended_at,
                    node_rows.queue_ms,
                    node_rows.run_ms,
                    node_rows.total_ms,
                    node_rows.weight,
                    node_rows.troubled,
                    node_rows.details
                   FROM (public.mission_rows
                     JOIN public.node_rows ON ((node_rows.mission = mission_rows.id)))
                  WHERE (mission_rows.settled = false)) u
          WHERE (((u.details)::jsonb #>> '{claim}'::text[]) IS NOT NULL)
        ), machine AS MATERIALIZED (
         SELECT engine.running,
            engine.since,
            engine.advice,
            engine.capacity,
            engine.used,
            engine.slots,
            engine.workers,
            engine.memory_short,
            engine.memory_floor,
            engine.free_memory
           FROM public.engine
        )
 SELECT n.id AS node,
    n.mission,
    n.worker,
        CASE
            WHEN ((NOT machine.running) AND (COALESCE(n.waiting_for, ''::text) <> ALL (ARRAY['paused'::text, 'owner'::text]))) THEN 'engine'::text
            WHEN ((n.waiting_for = 'capacity'::text) AND machine.memory_short) THEN 'memory'::text
            ELSE n.waiting_for
        END AS reason,
    to_timestamp(((COALESCE((((n.details)::jsonb #>> '{queued_at}'::text[]))::bigint, n.created_at))::double precision / (1000)::double precision)) AS since,
        CASE
            WHEN (NOT machine.running) THEN NULL::text
            WHEN (n.waiting_for = 'unit'::text) THEN ( SELECT other.id
               FROM claims other
              WHERE ((other.claim <> 'reserves'::text) AND (other.id <> n.id) AND (EXISTS ( SELECT 1
                       FROM unnest(string_to_array(n.unit, chr(10))) wanted(value),
                        unnest(string_to_array(other.unit, chr(10))) held(value)
                      WHERE ((substr((wanted.value || '/'::text), 1, length((rtrim(held.value, '/'::text) || '/'::text))) = (rtrim(held.value, '/'::text) || '/'::text)) OR (substr((held.value || '/'::text), 1, length((rtrim(wanted.value, '/'::text) || '/'::text))) = (rtrim(wanted.value, '/'::text) || '/'::text))))))
              ORDER BY other.claim DESC, other.id
             LIMIT 1)
            WHEN (n.waiting_for = 'aging'::text) THEN ( SELECT reservers.id
               FROM ( SELECT other.id,
                        other.since,
                        (EXISTS ( SELECT 1
                               FROM unnest(string_to_array(n.unit, chr(10))) wanted(value),
                                unnest(string_to_array(other.unit, chr(10))) held(value)
                              WHERE ((substr((wanted.value || '/'::text), 1, length((rtrim(held.value, '/'::text) || '/'::text))) = (rtrim(held.value, '/'::text) || '/'::text)) OR (substr((held.value || '/'::text), 1, length((rtrim(wanted.value, '/'::text) || '/'::text))) = (rtrim(wanted.value, '/'::text) || '/'::text))))) AS shared
                       FROM claims other
                      WHERE ((other.claim = 'reserves'::text) AND (other.id <> n.id))) reservers
              ORDER BY reservers.shared DESC, reservers.since, reservers.id
             LIMIT 1)
            ELSE NULL::text
        END AS holder,
        CASE
            WHEN (NOT machine.running) THEN NULL::double precision
            WHEN (n.waiting_for = 'slot'::text) THEN (1)::double precision
            WHEN ((n.waiting_for = 'capacity'::text) AND machine.memory_short) THEN (machine.memory_floor)::double precision
            WHEN (n.waiting_for = 'capacity'::text) THEN COALESCE((((n.details)::jsonb #>> '{needs}'::text[]))::double precision, n.weight)
            ELSE NULL::double precision
        END AS needed,
        CASE
            WHEN (NOT machine.running) THEN NULL::double precision
            WHEN (n.waiting_for = 'slot'::text) THEN (0)::double precision
            WHEN ((n.waiting_for = 'capacity'::text) AND machine.memory_short) THEN (machine.free_memory)::double precision
            WHEN ((n.waiting_for = 'capacity'::text) AND (machine.used > machine.capacity)) THEN (0)::double precision
            WHEN (n.waiting_for = 'capacity'::text) THEN (machine.capacity - machine.used)
            ELSE NULL::double precision
        END AS available
   FROM ( SELECT node_rows.id,
            node_rows.mission,
            node_rows.parent,
            node_rows.owner,
            node_rows.title,
            node_rows.status,
            node_rows.unit,
            node_rows.worker,
            node_rows.waiting_for,
            node_rows.cause,
            node_rows.reason,
            node_rows.depth,
            node_rows.attempts,
            node_rows.failures,
            node_rows.stalls,
            node_rows.hangs,
            node_rows.spawn_failures,
            node_rows.created_at,
            node_rows.ended_at,
            node_rows.queue_ms,
            node_rows.run_ms,
            node_rows.total_ms,
            node_rows.weight,
            node_rows.troubled,
            node_rows.details
           FROM (public.mission_rows
             JOIN public.node_rows ON ((node_rows.mission = mission_rows.id)))
          WHERE (mission_rows.settled = false)) n,
    machine
  WHERE (n.status = ANY (ARRAY['ready'::text, 'interrupted'::text]));
CREATE VIEW public.waits AS
 SELECT attempt_rows.node,
    attempt_rows.number AS attempt,
    attempt_rows.mission,
    to_timestamp(((attempt_rows.dispatched_at)::double precision / (1000)::double precision)) AS dispatched_at,
    wait.key AS reason,
    (wait.value)::bigint AS wait_ms
   FROM public.attempt_rows,
    LATERAL json_each_text((attempt_rows.waited)::json) wait(key, value);
INSERT INTO public.attempt_rows VALUES ('aaaa0000', 1, 'aaaa0000', 'mine-owner', 'agent mine-agent', 'mine-1', 'decomposed', NULL, '{"unit":120000}', 'mine-talk', 'transcripts/mine.jsonl', 1767226140000, 1767226560000, 420000, 1000, 200, 1, 0.25, NULL);
INSERT INTO public.attempt_rows VALUES ('aaaa0000', 2, 'aaaa0000', 'mine-owner', 'agent mine-agent', 'mine-1', 'submitted', NULL, NULL, NULL, NULL, 1767229320000, 1767229380000, 60000, NULL, NULL, 1, NULL, NULL);
INSERT INTO public.attempt_rows VALUES ('aaaa0000', 3, 'aaaa0000', 'mine-owner', 'review', NULL, 'submitted', NULL, NULL, NULL, NULL, 1767229440000, 1767229560000, 120000, NULL, NULL, 1, NULL, NULL);
INSERT INTO public.attempt_rows VALUES ('aaaa0001', 1, 'aaaa0000', 'mine-owner', 'agent mine-agent', 'mine-1', 'hung', 'mine error', '{"stopping":60000}', NULL, NULL, 1767226680000, 1767226740000, 60000, NULL, NULL, 1, NULL, '{"reason":"It hung: it was alive, but had no real output for 1 min: mine error","verdict":"output","exit_status":null,"signal":null}');
INSERT INTO public.attempt_rows VALUES ('aaaa0001', 2, 'aaaa0000', 'mine-owner', 'agent mine-agent', 'mine-1', 'provider', NULL, NULL, NULL, NULL, 1767226920000, 1767227220000, 300000, NULL, NULL, 2, NULL, '{"reason":"It was stopped by an outage of its provider.","verdict":null}');
INSERT INTO public.attempt_rows VALUES ('aaaa0001', 3, 'aaaa0000', 'mine-owner', 'agent mine-agent', 'mine-1', 'asked', NULL, NULL, NULL, NULL, 1767227700000, 1767227760000, 60000, NULL, NULL, 1, NULL, NULL);
INSERT INTO public.attempt_rows VALUES ('aaaa0001', 4, 'aaaa0000', 'mine-owner', 'agent mine-agent', 'mine-1', 'gave-up', NULL, NULL, NULL, NULL, 1767227880000, 1767227940000, 60000, NULL, NULL, 1, NULL, '{"reason":"mine: no compiler"}');
INSERT INTO public.attempt_rows VALUES ('aaaa0001', 5, 'aaaa0000', 'mine-owner', 'agent mine-agent', 'mine-1', 'decomposed', NULL, NULL, NULL, NULL, 1767228240000, 1767228300000, 60000, NULL, NULL, 1, NULL, NULL);
INSERT INTO public.attempt_rows VALUES ('aaaa0001', 6, 'aaaa0000', 'mine-owner', 'agent mine-agent', 'mine-1', 'submitted', NULL, NULL, NULL, NULL, 1767228720000, 1767228780000, 60000, NULL, NULL, 1, NULL, NULL);
INSERT INTO public.attempt_rows VALUES ('aaaa0001', 7, 'aaaa0000', 'mine-owner', 'review', NULL, 'submitted', NULL, NULL, NULL, NULL, 1767228840000, 1767228960000, 120000, NULL, NULL, 1, NULL, NULL);
INSERT INTO public.attempt_rows VALUES ('aaaa0002', 1, 'aaaa0000', 'mine-owner', 'agent mine-agent', 'mine-1', 'submitted', NULL, NULL, NULL, NULL, 1767229020000, 1767229080000, 60000, NULL, NULL, 1, NULL, NULL);
INSERT INTO public.attempt_rows VALUES ('aaaa0002', 2, 'aaaa0000', 'mine-owner', 'review', NULL, 'submitted', NULL, NULL, NULL, NULL, 1767229140000, 1767229260000, 120000, NULL, NULL, 1, NULL, NULL);
INSERT INTO public.attempt_rows VALUES ('aaaa0003', 1, 'aaaa0000', 'mine-owner', 'agent mine-agent', 'mine-1', 'submitted', NULL, NULL, NULL, NULL, 1767228420000, 1767228480000, 60000, NULL, NULL, 1, NULL, NULL);
INSERT INTO public.attempt_rows VALUES ('aaaa0003', 2, 'aaaa0000', 'mine-owner', 'review', NULL, 'submitted', NULL, NULL, NULL, NULL, 1767228540000, 1767228660000, 120000, NULL, NULL, 1, NULL, NULL);
INSERT INTO public.attempt_rows VALUES ('bbbb0000', 1, 'bbbb0000', 'theirs-owner', 'command ./theirs.sh', NULL, 'submitted', NULL, NULL, NULL, NULL, 1767225780000, 1767226080000, 300000, NULL, NULL, 1, NULL, NULL);
INSERT INTO public.attempt_rows VALUES ('cccc0000', 1, 'cccc0000', 'alice', 'agent claude', NULL, 'submitted', NULL, NULL, NULL, NULL, 1767231720000, 1767231780000, 60000, NULL, NULL, 1, NULL, NULL);
INSERT INTO public.attempt_rows VALUES ('cccc0000', 2, 'cccc0000', 'alice', 'review', NULL, 'decomposed', NULL, NULL, NULL, NULL, 1767231840000, 1767231900000, 60000, NULL, NULL, 1, NULL, NULL);
INSERT INTO public.attempt_rows VALUES ('cccc0000', 3, 'cccc0000', 'alice', 'review', NULL, 'submitted', NULL, NULL, NULL, NULL, 1767232080000, 1767232140000, 60000, NULL, NULL, 1, NULL, NULL);
INSERT INTO public.attempt_rows VALUES ('cccc0001', 1, 'cccc0000', 'alice', 'agent claude', NULL, 'provider', 'No credit is left.', NULL, NULL, NULL, 1767230460000, 1767230580000, 120000, NULL, NULL, 1, NULL, '{"reason":"It was stopped by an outage of its provider: No credit is left.","verdict":null,"exit_status":null,"signal":null}');
INSERT INTO public.attempt_rows VALUES ('cccc0001', 2, 'cccc0000', 'alice', 'agent codex', NULL, 'asked', NULL, NULL, NULL, NULL, 1767230760000, 1767230940000, 180000, NULL, NULL, 1, NULL, NULL);
INSERT INTO public.attempt_rows VALUES ('cccc0001', 3, 'cccc0000', 'alice', 'agent claude', NULL, 'submitted', NULL, NULL, NULL, NULL, 1767231120000, 1767231180000, 60000, NULL, NULL, 1, NULL, NULL);
INSERT INTO public.attempt_rows VALUES ('cccc0001', 4, 'cccc0000', 'alice', 'review', NULL, 'unconfirmed', 'It changes a test.', NULL, NULL, NULL, 1767231240000, 1767231300000, 60000, NULL, NULL, 1, NULL, '{"reason":"It was sent back to be confirmed: It changes a test.","verdict":null,"exit_status":null,"signal":null}');
INSERT INTO public.attempt_rows VALUES ('cccc0001', 5, 'cccc0000', 'alice', 'agent claude', NULL, 'submitted', NULL, NULL, NULL, NULL, 1767231360000, 1767231480000, 120000, NULL, NULL, 1, NULL, NULL);
INSERT INTO public.attempt_rows VALUES ('cccc0001', 6, 'cccc0000', 'alice', 'review', NULL, 'submitted', NULL, NULL, NULL, NULL, 1767231540000, 1767231660000, 120000, NULL, NULL, 1, NULL, NULL);
INSERT INTO public.attempt_rows VALUES ('cccc0002', 1, 'cccc0000', 'alice', 'agent claude', NULL, 'submitted', NULL, NULL, NULL, NULL, 1767231960000, 1767232020000, 60000, NULL, NULL, 1, NULL, NULL);
INSERT INTO public.attempt_rows VALUES ('dddd0000', 1, 'dddd0000', 'alice', 'agent claude', NULL, 'provider', 'erased-5', NULL, NULL, NULL, 1767232620000, 1767232740000, 120000, NULL, NULL, 1, NULL, '{"reason":"It was stopped by an outage of its provider: erased-5","verdict":null,"exit_status":null,"signal":null}');
INSERT INTO public.attempt_rows VALUES ('eeee0000', 1, 'eeee0000', 'alice', 'command echo "$GREETING"', NULL, 'paused', NULL, NULL, NULL, 'transcripts/5707e-eeee0000-1.jsonl', 1767233400000, 1767233580000, 180000, NULL, NULL, 1, NULL, '{"reason":"It was stopped when the mission paused.","verdict":null}');
INSERT INTO public.attempt_rows VALUES ('ffff0000', 1, 'ffff0000', 'alice', 'agent claude', NULL, 'restart', NULL, NULL, NULL, NULL, 1767232920000, 1767232980000, 60000, NULL, NULL, 1, NULL, '{"reason":"It was cut short when the engine stopped.","verdict":null}');
INSERT INTO public.attempt_rows VALUES ('ffff0000', 2, 'ffff0000', 'alice', 'agent claude', NULL, 'vanished', NULL, NULL, NULL, NULL, 1767233040000, 1767233100000, 60000, NULL, NULL, 1, NULL, '{"reason":"It crashed (out of memory).","verdict":null,"exit_status":null,"signal":"SIGKILL"}');
INSERT INTO public.attempt_rows VALUES ('ffff0000', 3, 'ffff0000', 'alice', 'agent claude', NULL, 'submitted', NULL, NULL, NULL, NULL, 1767233160000, 1767233220000, 60000, NULL, NULL, 1, NULL, NULL);
INSERT INTO public.mission_rows VALUES ('aaaa0000', 'mine aaaa0000', 'done', 'mine result of aaaa0000', NULL, 'mine-owner', 'agent mine-agent', '/srv/mine', 'mine-key', false, true, true, true, false, true, 0, 4, 0, 1200, 1767225960000, 1767229560000, 7, 72, 180000, 3420000, 3600000, 0.25, '1 denial');
INSERT INTO public.mission_rows VALUES ('bbbb0000', 'theirs bbbb0000', 'done', 'theirs result', NULL, 'theirs-owner', 'command ./theirs.sh', '/srv/theirs', 'theirs-key', false, false, false, false, true, true, 0, 1, 0, NULL, 1767225720000, 1767226080000, 3, 135, 60000, 300000, 360000, NULL, NULL);
INSERT INTO public.mission_rows VALUES ('cccc0000', 'Title of cccc0000', 'done', 'All is done.', NULL, 'alice', 'agent claude', '/', 'key', false, false, false, false, false, true, 0, 3, 0, NULL, 1767230100000, 1767232140000, 76, 115, 1620000, 420000, 2040000, NULL, '1 changed check file
1 denial');
INSERT INTO public.mission_rows VALUES ('dddd0000', 'erased-1', 'failed', 'erased-6', NULL, 'alice', 'agent claude', '/', NULL, false, false, false, false, false, true, 0, 1, 0, NULL, 1767232500000, 1767233280000, 116, 144, 120000, 660000, 780000, NULL, NULL);
INSERT INTO public.mission_rows VALUES ('eeee0000', 'Title of eeee0000', 'interrupted', NULL, 'The owner paused it.', 'alice', 'command echo "$GREETING"', '/', NULL, false, false, false, false, false, false, 0, 1, 1, NULL, 1767233340000, NULL, 130, 134, 60000, NULL, NULL, NULL, NULL);
INSERT INTO public.mission_rows VALUES ('ffff0000', 'Title of ffff0000', 'done', 'Nothing was left to do.', NULL, 'alice', 'agent claude', '/', NULL, false, false, false, false, false, true, 0, 1, 0, NULL, 1767232560000, 1767233220000, 117, 138, 360000, 300000, 660000, NULL, 'no change');
INSERT INTO public.mission_schema VALUES ('0003');
INSERT INTO public.node_rows VALUES ('aaaa0000', 'aaaa0000', NULL, 'mine-owner', 'mine aaaa0000', 'done', '/srv/shared', 'agent mine-agent', NULL, NULL, NULL, 1, 3, 0, 0, 0, 0, 1767225960000, 1767229560000, 180000, 3420000, 3600000, 1, false, NULL);
INSERT INTO public.node_rows VALUES ('aaaa0001', 'aaaa0000', 'aaaa0000', 'mine-owner', 'mine aaaa0001', 'done', '/srv/mine/mine-src', 'agent mine-agent', NULL, NULL, NULL, 2, 7, 0, 0, 0, 0, 1767226560000, 1767228960000, 120000, 2280000, 2400000, 1, false, NULL);
INSERT INTO public.node_rows VALUES ('aaaa0002', 'aaaa0000', 'aaaa0000', 'mine-owner', 'mine aaaa0002', 'done', NULL, 'agent mine-agent', NULL, NULL, NULL, 2, 2, 0, 0, 0, 0, 1767226560000, 1767229260000, 2460000, 240000, 2700000, 1, false, NULL);
INSERT INTO public.node_rows VALUES ('aaaa0003', 'aaaa0000', 'aaaa0000', 'mine-owner', 'mine aaaa0003', 'done', NULL, 'agent mine-agent', NULL, NULL, NULL, 2, 2, 0, 0, 0, 0, 1767226560000, 1767228660000, 1860000, 240000, 2100000, 1, false, NULL);
INSERT INTO public.node_rows VALUES ('bbbb0000', 'bbbb0000', NULL, 'theirs-owner', 'theirs bbbb0000', 'done', '/srv/shared/theirs', 'command ./theirs.sh', NULL, NULL, NULL, 1, 1, 0, 0, 0, 0, 1767225720000, 1767226080000, 60000, 300000, 360000, 1, false, NULL);
INSERT INTO public.node_rows VALUES ('cccc0000', 'cccc0000', NULL, 'alice', 'Title of cccc0000', 'done', NULL, 'agent claude', NULL, NULL, NULL, 1, 3, 0, 0, 0, 0, 1767230100000, 1767232140000, 1620000, 420000, 2040000, 1, false, NULL);
INSERT INTO public.node_rows VALUES ('cccc0001', 'cccc0000', 'cccc0000', 'alice', 'Title of cccc0001', 'done', '/srv/shop/a
/srv/shop/b', 'agent claude', NULL, NULL, NULL, 2, 6, 0, 0, 0, 0, 1767230100000, 1767231660000, 360000, 1200000, 1560000, 1, false, NULL);
INSERT INTO public.node_rows VALUES ('cccc0002', 'cccc0000', 'cccc0000', 'alice', 'Title of cccc0002', 'done', NULL, 'agent claude', NULL, NULL, NULL, 2, 1, 0, 0, 0, 0, 1767231900000, 1767232020000, 60000, 60000, 120000, 1, false, NULL);
INSERT INTO public.node_rows VALUES ('dddd0000', 'dddd0000', NULL, 'alice', 'erased-1', 'failed', NULL, 'agent claude', NULL, 'cancelled', 'erased-6', 1, 1, 0, 0, 0, 0, 1767232500000, 1767233280000, 120000, 660000, 780000, 1, false, NULL);
INSERT INTO public.node_rows VALUES ('eeee0000', 'eeee0000', NULL, 'alice', 'Title of eeee0000', 'interrupted', NULL, 'command echo "$GREETING"', 'paused', NULL, NULL, 1, 1, 0, 0, 0, 0, 1767233340000, NULL, 60000, NULL, NULL, 1, false, '{"queued_at":1767233580000}');
INSERT INTO public.node_rows VALUES ('ffff0000', 'ffff0000', NULL, 'alice', 'Title of ffff0000', 'done', NULL, 'agent claude', NULL, NULL, NULL, 1, 3, 1, 0, 0, 0, 1767232560000, 1767233220000, 360000, 300000, 660000, 1, false, NULL);
INSERT INTO public.projection_positions VALUES ('missions', 145, NULL);
INSERT INTO public.stored_events VALUES ('engine', 1, 'engine-started.v1', '\x7b2268617368223a2263656266653266663937633862393133363834303739626335343737303131303934343234356165666331303332316165376361623336373638316532616132222c22706f736974696f6e223a312c226174223a313736373232353630303030302c226576656e74223a7b2273746f7265223a223537303765222c22726f6f6d223a7b226361706163697479223a342e302c226d61785f636f6e63757272656e74223a362c226d656d6f72795f666c6f6f72223a302c22726573657276655f61667465725f6d73223a3330303030307d2c226b696e6473223a5b226167656e74222c22636f6d6d616e64222c22726576696577225d2c226f757461676573223a5b5d2c2272656c65617365223a22227d7d', 1);
INSERT INTO public.stored_events VALUES ('engine', 2, 'imported.v1', '\x7b2268617368223a2236633239393263626332646563636435383339393162636363656136306164356234366161663565363834623931613933373764346263623131386139653538222c22706f736974696f6e223a322c226174223a313736373232353636303030302c226576656e74223a7b226576656e7473223a347d7d', 2);
INSERT INTO public.stored_events VALUES ('bbbb0000', 1, 'created.v1', '\x7b2268617368223a2265653932646133313232616330383630363663336466363163373762356366383939663139666539653338663366363466326239373932303161393730666635222c22706f736974696f6e223a332c226174223a313736373232353732303030302c226576656e74223a7b22726f6f74223a7b226964223a226262626230303030222c227469746c65223a22746865697273206262626230303030222c226465736372697074696f6e223a2274686569727320746f20646f222c22636f6e74657874223a2274686569727320636f6e74657874222c22756e6974223a222f7372762f7368617265642f746865697273222c22776569676874223a312e302c226166746572223a5b5d7d2c226f776e6572223a227468656972732d6f776e6572222c226469726563746f7279223a222f7372762f746865697273222c22776f726b6572223a7b226b696e64223a22636f6d6d616e64222c22746172676574223a222e2f7468656972732e7368222c22616c6c6f77223a5b5d2c22636865636b73223a5b227468656972732d636865636b225d7d2c226c696d697473223a7b226d61785f6661696c75726573223a352c226d61785f6661696c65645f737461727473223a352c226d61785f756e636861726765645f726f756e6473223a31302c226d61785f6465707468223a382c226d61785f6e6f646573223a3230302c226d61785f6368696c6472656e223a362c22696e6c696e655f726573756c74223a323030302c227374616c655f61667465725f6d73223a313830303030302c22726f756e645f6c696d69745f6d73223a333630303030302c226c6f6e676573745f726f756e645f6d73223a38363430303030302c22636f6f6c646f776e5f6d73223a33303030302c226c6f6e676573745f636f6f6c646f776e5f6d73223a3630303030302c22616e737765725f77697468696e5f6d73223a3930303030302c22636865636b5f6c696d69745f6d73223a313830303030302c2274726f75626c65645f7374616c6c73223a322c2274726f75626c65645f68616e6773223a332c2274726f75626c65645f6661696c75726573223a342c2274726f75626c65645f6661696c65645f737461727473223a347d2c22726571756573745f6b6579223a227468656972732d6b6579227d7d', 3);
INSERT INTO public.stored_events VALUES ('bbbb0000', 2, 'dispatched.v1', '\x7b2268617368223a2233346234633530383638383139633262383433653033663839343462386335363738623163343562633137353361666366323663626639373130373732316562222c22706f736974696f6e223a342c226174223a313736373232353738303030302c226576656e74223a7b226e6f6465223a226262626230303030222c22617474656d7074223a312c22776569676874223a312e302c226c6f6164223a302e302c226361706163697479223a342e307d7d', 4);
INSERT INTO public.stored_events VALUES ('bbbb0000', 3, 'started.v1', '\x7b2268617368223a2237363730333139333136666639376166626331643633646463646336646362343834653137383063643230653933383932653964383235333864313762643265222c22706f736974696f6e223a352c226174223a313736373232353834303030302c226576656e74223a7b226e6f6465223a226262626230303030222c22617474656d7074223a312c22706964223a377d7d', 5);
INSERT INTO public.stored_events VALUES ('bbbb0000', 4, 'noted.v1', '\x7b2268617368223a2236326462373939333637313737343738376365313536386433633834393863653963393539366632336362393263646531643238663439613836346364346465222c22706f736974696f6e223a362c226174223a313736373232353930303030302c226576656e74223a7b226e6f6465223a226262626230303030222c22617474656d7074223a312c226c696e6573223a5b22746865697273206e6f7465225d7d7d', 6);
INSERT INTO public.stored_events VALUES ('aaaa0000', 1, 'created.v1', '\x7b2268617368223a2238323333376331663932313833303632623736663835366538356531356564396237663032333434643365633532383330653962633635393164303830383834222c22706f736974696f6e223a372c226174223a313736373232353936303030302c226576656e74223a7b22726f6f74223a7b226964223a226161616130303030222c227469746c65223a226d696e65206161616130303030222c226465736372697074696f6e223a226d696e6520746f20646f222c22636f6e74657874223a226d696e6520636f6e74657874222c22756e6974223a222f7372762f736861726564222c22776569676874223a312e302c226166746572223a5b5d7d2c226f776e6572223a226d696e652d6f776e6572222c226469726563746f7279223a222f7372762f6d696e65222c22776f726b6572223a7b226b696e64223a226167656e74222c22746172676574223a226d696e652d6167656e74222c226d6f64656c223a226d696e652d31222c22616c6c6f77223a5b5d2c2270726f7669646572223a226d696e652d617069222c22636865636b73223a5b5d7d2c226c696d697473223a7b226d61785f6661696c75726573223a352c226d61785f6661696c65645f737461727473223a352c226d61785f756e636861726765645f726f756e6473223a31302c226d61785f6465707468223a382c226d61785f6e6f646573223a3230302c226d61785f6368696c6472656e223a362c22696e6c696e655f726573756c74223a323030302c227374616c655f61667465725f6d73223a313830303030302c22726f756e645f6c696d69745f6d73223a333630303030302c226c6f6e676573745f726f756e645f6d73223a38363430303030302c22636f6f6c646f776e5f6d73223a33303030302c226c6f6e676573745f636f6f6c646f776e5f6d73223a3630303030302c22616e737765725f77697468696e5f6d73223a3930303030302c22636865636b5f6c696d69745f6d73223a313830303030302c2274726f75626c65645f7374616c6c73223a322c2274726f75626c65645f68616e6773223a332c2274726f75626c65645f6661696c75726573223a342c2274726f75626c65645f6661696c65645f737461727473223a347d2c22627564676574223a7b226d61785f636f7374223a352e307d2c22636865636b223a226d696e652d636865636b222c22776f726b7370616365223a7b227265706f7369746f7279223a222f7372762f6d696e65222c2262617365223a226d696e652d62617365222c227365747570223a226d696e652d7365747570227d2c2267756964616e6365223a226d696e652067756964616e6365222c2270726f66696c6573223a7b226d696e652d70726f66696c65223a7b226b696e64223a226167656e74222c22746172676574223a226d696e652d6167656e74222c226d6f64656c223a226d696e652d31222c22616c6c6f77223a5b5d2c2270726f7669646572223a226d696e652d617069222c22636865636b73223a5b5d7d7d2c22726571756573745f6b6579223a226d696e652d6b6579227d7d', 7);
INSERT INTO public.stored_events VALUES ('aaaa0000', 2, 'reserved.v1', '\x7b2268617368223a2266326533353632633835656536373233393636656632666635376535323664613630343439636564323164336133356430313464373330623234363835643538222c22706f736974696f6e223a382c226174223a313736373232363032303030302c226576656e74223a7b226e6f6465223a226161616130303030222c227761697465645f6d73223a36303030307d7d', 8);
INSERT INTO public.stored_events VALUES ('bbbb0000', 5, 'submitted.v1', '\x7b2268617368223a2231303538383431333837653433386633356564363431613932326161653732346334343532326336393732313839353130353037376266616466306335613531222c22706f736974696f6e223a392c226174223a313736373232363038303030302c226576656e74223a7b226e6f6465223a226262626230303030222c22617474656d7074223a312c22776f726b65725f656e646564223a747275652c22726573756c74223a2274686569727320726573756c74227d7d', 9);
INSERT INTO public.stored_events VALUES ('aaaa0000', 3, 'dispatched.v1', '\x7b2268617368223a2235363064363365366161633361386633613237646135653564336166633533386232633730396661386537353632623138626138633234623735316434336235222c22706f736974696f6e223a31302c226174223a313736373232363134303030302c226576656e74223a7b226e6f6465223a226161616130303030222c22617474656d7074223a312c22776569676874223a312e302c226c6f6164223a302e302c226361706163697479223a342e302c22776169746564223a7b22756e6974223a3132303030307d7d7d', 10);
INSERT INTO public.stored_events VALUES ('aaaa0000', 4, 'started.v1', '\x7b2268617368223a2264393434663765326363386234356430626534623732373935333865343532643838616437666234353031303239636332343039656636326162393436343138222c22706f736974696f6e223a31312c226174223a313736373232363230303030302c226576656e74223a7b226e6f6465223a226161616130303030222c22617474656d7074223a312c22636f6e766572736174696f6e223a226d696e652d74616c6b222c227472616e736372697074223a227472616e736372697074732f6d696e652e6a736f6e6c227d7d', 11);
INSERT INTO public.stored_events VALUES ('aaaa0000', 5, 'baseline-recorded.v1', '\x7b2268617368223a2230666166373536643139393033623834623762353864333366623334643832333464333332363439363338643833643530313632333466323531343166303066222c22706f736974696f6e223a31322c226174223a313736373232363236303030302c226576656e74223a7b226e6f6465223a226161616130303030222c22617474656d7074223a312c22626173656c696e65223a7b2276657273696f6e223a342c22636f7272656374696f6e73223a302c226e6f746573223a302c226368696c6472656e223a5b5d2c2266696e6765727072696e74223a2238323161636535383761376431386634222c22617474656d7074223a312c22686f6c646572223a226d696e652d74616c6b227d7d7d', 12);
INSERT INTO public.stored_events VALUES ('aaaa0000', 6, 'corrected.v1', '\x7b2268617368223a2264613761306437396163666433366330623231323935633434373463623833646231386162336162363938323938626464656532373030663861313832353932222c22706f736974696f6e223a31332c226174223a313736373232363332303030302c226576656e74223a7b226e6f6465223a226161616130303030222c2274657874223a226d696e653a207573652074616273222c226279223a226d696e652d6f776e6572227d7d', 13);
INSERT INTO public.stored_events VALUES ('aaaa0000', 7, 'corrections-read.v1', '\x7b2268617368223a2236386464613130643936383266663034646430353533626135393139663766333732343332353061323339656231376666303862613364303435383631653534222c22706f736974696f6e223a31342c226174223a313736373232363338303030302c226576656e74223a7b226e6f6465223a226161616130303030222c22617474656d7074223a312c22636f756e74223a317d7d', 14);
INSERT INTO public.stored_events VALUES ('aaaa0000', 8, 'noted.v1', '\x7b2268617368223a2266333634663132383830663237636661393732346133353136303730313936656561313963313162333039643334343035636363343836333434616162666661222c22706f736974696f6e223a31352c226174223a313736373232363434303030302c226576656e74223a7b226e6f6465223a226161616130303030222c22617474656d7074223a312c226c696e6573223a5b226d696e6520616e616c79736973225d7d7d', 15);
INSERT INTO public.stored_events VALUES ('aaaa0000', 9, 'used.v1', '\x7b2268617368223a2237313837616132333738666433373233613332663930393064366532316639323434336632356137666662343336643031383462396531373436633961633830222c22706f736974696f6e223a31362c226174223a313736373232363530303030302c226576656e74223a7b226e6f6465223a226161616130303030222c22617474656d7074223a312c22696e7075745f746f6b656e73223a313030302c226f75747075745f746f6b656e73223a3230302c22636f7374223a302e32357d7d', 16);
INSERT INTO public.stored_events VALUES ('aaaa0000', 10, 'decomposed.v1', '\x7b2268617368223a2263336132653663633230623161636566623663373236666162323131656437383265396330383061616434343035356334326234356534326330346430346163222c22706f736974696f6e223a31372c226174223a313736373232363536303030302c226576656e74223a7b226e6f6465223a226161616130303030222c22617474656d7074223a312c22776f726b65725f656e646564223a66616c73652c226368696c6472656e223a5b7b226964223a226161616130303031222c227469746c65223a226d696e65206161616130303031222c226465736372697074696f6e223a226d696e6520746f20646f222c22756e6974223a222f7372762f6d696e652f6d696e652d737263222c22776569676874223a312e302c226166746572223a5b5d7d2c7b226964223a226161616130303032222c227469746c65223a226d696e65206161616130303032222c226465736372697074696f6e223a226d696e6520746f20646f222c22776569676874223a312e302c226166746572223a5b226161616130303031225d7d2c7b226964223a226161616130303033222c227469746c65223a226d696e65206161616130303033222c226465736372697074696f6e223a226d696e6520746f20646f222c22776569676874223a312e302c226166746572223a5b5d7d5d7d7d', 17);
INSERT INTO public.stored_events VALUES ('aaaa0000', 11, 'released.v1', '\x7b2268617368223a2234633637626262643035376165383563363538633966616631373662663665336130636561383366376430346466663030666637613036326266353936323931222c22706f736974696f6e223a31382c226174223a313736373232363632303030302c226576656e74223a7b226e6f6465223a226161616130303030222c22617474656d7074223a317d7d', 18);
INSERT INTO public.stored_events VALUES ('aaaa0000', 12, 'dispatched.v1', '\x7b2268617368223a2237643064643865326466373535656133306539326134653636393633326238653336303966333733643734653862376562383433366162303739656637376162222c22706f736974696f6e223a31392c226174223a313736373232363638303030302c226576656e74223a7b226e6f6465223a226161616130303031222c22617474656d7074223a312c22776569676874223a312e302c226c6f6164223a302e302c226361706163697479223a342e302c22776169746564223a7b2273746f7070696e67223a36303030307d7d7d', 19);
INSERT INTO public.stored_events VALUES ('aaaa0000', 13, 'reclaimed.v1', '\x7b2268617368223a2266323561613363303765643030656463623934383963643239393466653433653562653366623136396633393239303664353138616538323464636362323462222c22706f736974696f6e223a32302c226174223a313736373232363734303030302c226576656e74223a7b226e6f6465223a226161616130303031222c22617474656d7074223a312c22776f726b65725f656e646564223a66616c73652c22636c6f636b73223a7b22726f756e645f6d73223a36303030302c2273696c656e745f6d73223a352c2269646c655f6d73223a36303030302c226c6f6e676573745f73696c656e6365223a5b302c395d2c226c6f6e676573745f69646c65223a5b302c305d2c227374616c655f61667465725f6d73223a33303030302c22726f756e645f6c696d69745f6d73223a333630303030307d2c226361757365223a2268756e67222c2265766964656e6365223a7b226572726f72223a226d696e65206572726f72222c226f7574707574223a226d696e65206f7574707574222c226c6173745f746f6f6c5f63616c6c223a226d696e6520746f6f6c227d2c2276657264696374223a226f7574707574222c2272656d656d6265726564223a66616c73657d7d', 20);
INSERT INTO public.stored_events VALUES ('aaaa0000', 14, 'abandoned.v1', '\x7b2268617368223a2231316335626265333666363431613063663962323035353536376233343633363338653335363036663330396632303034656332633137336232656364373161222c22706f736974696f6e223a32312c226174223a313736373232363830303030302c226576656e74223a7b226e6f6465223a226161616130303031222c22617474656d7074223a317d7d', 21);
INSERT INTO public.stored_events VALUES ('aaaa0000', 15, 'released.v1', '\x7b2268617368223a2264366663383361356331373065343062393765636532613832303739363932313336643135643038663834306435623336663738343830636664373737333563222c22706f736974696f6e223a32322c226174223a313736373232363836303030302c226576656e74223a7b226e6f6465223a226161616130303031222c22617474656d7074223a317d7d', 22);
INSERT INTO public.stored_events VALUES ('aaaa0000', 16, 'dispatched.v1', '\x7b2268617368223a2230316631303565346635353664383435303236623437643231663936353261653862323161376632303933636531646565356631313366336564663264643665222c22706f736974696f6e223a32332c226174223a313736373232363932303030302c226576656e74223a7b226e6f6465223a226161616130303031222c22617474656d7074223a322c22776569676874223a312e302c226c6f6164223a302e302c226361706163697479223a342e307d7d', 23);
INSERT INTO public.stored_events VALUES ('aaaa0000', 17, 'progressed.v1', '\x7b2268617368223a2237333864383065313537373534356263636231316233666636386330393066336237363662613664336133633031663262383137343036626239393631353466222c22706f736974696f6e223a32342c226174223a313736373232363938303030302c226576656e74223a7b226e6f6465223a226161616130303031222c22617474656d7074223a327d7d', 24);
INSERT INTO public.stored_events VALUES ('aaaa0000', 18, 'measured.v1', '\x7b2268617368223a2237366631663732666330333663383636633162316235623034313338636337356563376665393436313337326462323865616437313430333733353839626430222c22706f736974696f6e223a32352c226174223a313736373232373034303030302c226576656e74223a7b226e6f6465223a226161616130303031222c22617474656d7074223a322c22776569676874223a322e307d7d', 25);
INSERT INTO public.stored_events VALUES ('aaaa0000', 19, 'denied.v1', '\x7b2268617368223a2265353234626261383436616164663133353761643833316363313630386564616636323238383432333365303736386162306430383837663039343434396164222c22706f736974696f6e223a32362c226174223a313736373232373130303030302c226576656e74223a7b226e6f6465223a226161616130303031222c22617474656d7074223a322c22616374696f6e223a2272756e20606d696e65202d2d666f72636560227d7d', 26);
INSERT INTO public.stored_events VALUES ('engine', 3, 'provider-paused.v1', '\x7b2268617368223a2236396639303632326133353238383965383635396532616330623465626337333763643133346461623539666530363063343430653932383966373231656631222c22706f736974696f6e223a32372c226174223a313736373232373136303030302c226576656e74223a7b226f7574616765223a7b2270726f7669646572223a226d696e652d617069222c226b696e64223a2271756f7461222c22756e74696c223a313736373232373334303030302c22737472696b6573223a312c2264657461696c223a226d696e6520343239227d7d7d', 27);
INSERT INTO public.stored_events VALUES ('aaaa0000', 20, 'reclaimed.v1', '\x7b2268617368223a2265303134613961363832323031316633323461346535376239373330626338366261363730653563313537653031383063666232386538626362636537663663222c22706f736974696f6e223a32382c226174223a313736373232373232303030302c226576656e74223a7b226e6f6465223a226161616130303031222c22617474656d7074223a322c22776f726b65725f656e646564223a747275652c226361757365223a2270726f7669646572222c226f7574616765223a2271756f7461222c2272656d656d6265726564223a66616c73657d7d', 28);
INSERT INTO public.stored_events VALUES ('engine', 4, 'gate-closed.v1', '\x7b2268617368223a2236306631333666306233383639643138343834356539326433333637643564393231663866393063333864376131363433396639393661326635663335626631222c22706f736974696f6e223a32392c226174223a313736373232373238303030302c226576656e74223a7b22667265655f6d656d6f7279223a313034383537367d7d', 29);
INSERT INTO public.stored_events VALUES ('engine', 5, 'gate-opened.v1', '\x7b2268617368223a2234623864636561626439663035623665623531316561383831613365326134343532626339656231346166326333363132393235386434376463623135363635222c22706f736974696f6e223a33302c226174223a313736373232373334303030302c226576656e74223a7b22667265655f6d656d6f7279223a313037333734313832347d7d', 30);
INSERT INTO public.stored_events VALUES ('engine', 6, 'provider-recovered.v1', '\x7b2268617368223a2264393332366630323163393835326634343931633438353535396361326333336361303536383463656638353130623231383162386138313935336466653466222c22706f736974696f6e223a33312c226174223a313736373232373430303030302c226576656e74223a7b2270726f7669646572223a226d696e652d617069227d7d', 31);
INSERT INTO public.stored_events VALUES ('engine', 7, 'narrowed.v1', '\x7b2268617368223a2265613466623665646136386133326534396662376137333638643265353764653938386539636538663231396230306339653961323163643761646462663530222c22706f736974696f6e223a33322c226174223a313736373232373436303030302c226576656e74223a7b227368617265223a302e352c227072657373757265223a38302e307d7d', 32);
INSERT INTO public.stored_events VALUES ('engine', 8, 'connection-lost.v1', '\x7b2268617368223a2239306465323466346464623830313233393166386331353237396332326439363063656432306163373339653539383639356366323864616237643962343461222c22706f736974696f6e223a33332c226174223a313736373232373532303030302c226576656e74223a7b7d7d', 33);
INSERT INTO public.stored_events VALUES ('engine', 9, 'gap-observed.v1', '\x7b2268617368223a2234636339366133353438313530663432336365373838386231316666373835666539303364623432373533336538653738393638333561326565663361633862222c22706f736974696f6e223a33342c226174223a313736373232373538303030302c226576656e74223a7b226761705f6d73223a35353030302c226361757365223a2273746f7265227d7d', 34);
INSERT INTO public.stored_events VALUES ('engine', 10, 'resized.v1', '\x7b2268617368223a2235663231646432343537336635616634323661313333383630333234383639616134306563313864613934656232323934623662336539356237623335383361222c22706f736974696f6e223a33352c226174223a313736373232373634303030302c226576656e74223a7b22726f6f6d223a7b226361706163697479223a382e302c226d61785f636f6e63757272656e74223a362c226d656d6f72795f666c6f6f72223a302c22726573657276655f61667465725f6d73223a3330303030307d7d7d', 35);
INSERT INTO public.stored_events VALUES ('aaaa0000', 21, 'dispatched.v1', '\x7b2268617368223a2239343538383233323065653638623532373832326464303762373231383037636132336632613832623233633961393238316539353662323732316433353335222c22706f736974696f6e223a33362c226174223a313736373232373730303030302c226576656e74223a7b226e6f6465223a226161616130303031222c22617474656d7074223a332c22776569676874223a312e302c226c6f6164223a302e302c226361706163697479223a342e307d7d', 36);
INSERT INTO public.stored_events VALUES ('aaaa0000', 22, 'asked.v1', '\x7b2268617368223a2232653734323863356432653863316434313039396338383564383635343539386236623066346462623731613533373534316137663233656366343538383833222c22706f736974696f6e223a33372c226174223a313736373232373736303030302c226576656e74223a7b226e6f6465223a226161616130303031222c22617474656d7074223a332c22776f726b65725f656e646564223a747275652c227175657374696f6e223a226d696e653a2077686963683f222c22617373756d7074696f6e223a226d696e653a20746865206669727374222c22756e74696c223a333533343435343638303030307d7d', 37);
INSERT INTO public.stored_events VALUES ('aaaa0000', 23, 'answered.v1', '\x7b2268617368223a2231616138636464323039623266313663613564623866373565346362336231343437363839666634333935663639353032366332613565346530656264383164222c22706f736974696f6e223a33382c226174223a313736373232373832303030302c226576656e74223a7b226e6f6465223a226161616130303031222c2274657874223a226d696e653a20746865207365636f6e64222c226279223a226d696e652d6f776e6572227d7d', 38);
INSERT INTO public.stored_events VALUES ('aaaa0000', 24, 'dispatched.v1', '\x7b2268617368223a2238663134373062373461333463623138376635356633613136363765326237656131616366643561303135363539313061343136636133616130633562326134222c22706f736974696f6e223a33392c226174223a313736373232373838303030302c226576656e74223a7b226e6f6465223a226161616130303031222c22617474656d7074223a342c22776569676874223a312e302c226c6f6164223a302e302c226361706163697479223a342e307d7d', 39);
INSERT INTO public.stored_events VALUES ('aaaa0000', 25, 'gave-up.v1', '\x7b2268617368223a2235386664376564663835326634373631353234323735336461313736343536336433393063643033363763363937343437306365323533623662366438343038222c22706f736974696f6e223a34302c226174223a313736373232373934303030302c226576656e74223a7b226e6f6465223a226161616130303031222c22617474656d7074223a342c22776f726b65725f656e646564223a747275652c22726561736f6e223a226d696e653a206e6f20636f6d70696c6572227d7d', 40);
INSERT INTO public.stored_events VALUES ('aaaa0000', 26, 'failed.v1', '\x7b2268617368223a2263393838393234663432643838653835376164656235353366646563656662333563613730373464306661386331613361666133393666306333613639376538222c22706f736974696f6e223a34312c226174223a313736373232383030303030302c226576656e74223a7b226e6f6465223a226161616130303032222c226361757365223a22707265726571756973697465222c22726561736f6e223a226d696e65222c22707265726571756973697465223a226161616130303031227d7d', 41);
INSERT INTO public.stored_events VALUES ('aaaa0000', 27, 'paused.v1', '\x7b2268617368223a2238376366396263386562343238333239343430343537613735623965323861613838343337303537613331383137656634326230393265633538623537316531222c22706f736974696f6e223a34322c226174223a313736373232383036303030302c226576656e74223a7b226361757365223a226f776e6572222c22726561736f6e223a226d696e65207061757365222c226279223a226d696e652d6f776e6572227d7d', 42);
INSERT INTO public.stored_events VALUES ('aaaa0000', 28, 'resumed.v1', '\x7b2268617368223a2237343735373765373666313035363839623265306630633939343164663165383436633132313938663166616265396336386262306435356363326361353535222c22706f736974696f6e223a34332c226174223a313736373232383132303030302c226576656e74223a7b226279223a226d696e652d6f776e6572222c22627564676574223a7b226d61785f636f7374223a392e307d7d7d', 43);
INSERT INTO public.stored_events VALUES ('aaaa0000', 29, 'retried.v1', '\x7b2268617368223a2234313538646131626666373730313137663430323764303566326661323239626331663334343132633062636465363961616538386231346561633562643862222c22706f736974696f6e223a34342c226174223a313736373232383138303030302c226576656e74223a7b226e6f6465223a226161616130303031222c2272656f70656e6564223a5b226161616130303031222c226161616130303032225d2c226279223a226d696e652d6f776e6572227d7d', 44);
INSERT INTO public.stored_events VALUES ('aaaa0000', 30, 'dispatched.v1', '\x7b2268617368223a2237363139396161373861636361353231346133393438623131666630356162636135653138626330303865323234653737383637386134366164303162623762222c22706f736974696f6e223a34352c226174223a313736373232383234303030302c226576656e74223a7b226e6f6465223a226161616130303031222c22617474656d7074223a352c22776569676874223a312e302c226c6f6164223a302e302c226361706163697479223a342e307d7d', 45);
INSERT INTO public.stored_events VALUES ('aaaa0000', 31, 'decomposed.v1', '\x7b2268617368223a2236613730386432633039383665636632306537616135656162353736383830656330393164353935353733626635643734393531386535353064313264343534222c22706f736974696f6e223a34362c226174223a313736373232383330303030302c226576656e74223a7b226e6f6465223a226161616130303031222c22617474656d7074223a352c22776f726b65725f656e646564223a747275652c226368696c6472656e223a5b7b22726575736564223a226161616130303033222c22636f6e74657874223a226d696e6520746f6f227d5d7d7d', 46);
INSERT INTO public.stored_events VALUES ('aaaa0000', 32, 'detached.v1', '\x7b2268617368223a2236643761623130376165633435396465633866656465343166366262626264383732613534393739386666323232343330616666366162346432393737623736222c22706f736974696f6e223a34372c226174223a313736373232383336303030302c226576656e74223a7b226e6f6465223a226161616130303031222c226368696c64223a226161616130303033222c226279223a226d696e652d6f776e6572227d7d', 47);
INSERT INTO public.stored_events VALUES ('aaaa0000', 33, 'dispatched.v1', '\x7b2268617368223a2235313463643261613964613264386462346535623138643939313637346166303265326332626163663139323237323832363466373762323065663135626661222c22706f736974696f6e223a34382c226174223a313736373232383432303030302c226576656e74223a7b226e6f6465223a226161616130303033222c22617474656d7074223a312c22776569676874223a312e302c226c6f6164223a302e302c226361706163697479223a342e307d7d', 48);
INSERT INTO public.stored_events VALUES ('aaaa0000', 34, 'proposed.v1', '\x7b2268617368223a2263633563613834383033316137653631363139333238313733326466653565373936623038396461393630306462373430363066626363326639356431653162222c22706f736974696f6e223a34392c226174223a313736373232383438303030302c226576656e74223a7b226e6f6465223a226161616130303033222c22617474656d7074223a312c22776f726b65725f656e646564223a747275652c22726573756c74223a226d696e6520726573756c74206f66206161616130303033227d7d', 49);
INSERT INTO public.stored_events VALUES ('aaaa0000', 35, 'dispatched.v1', '\x7b2268617368223a2264643064363637386535626562376364633338646166646436653736616233323130336233663730653664393137346165303361363865306230313666623833222c22706f736974696f6e223a35302c226174223a313736373232383534303030302c226576656e74223a7b226e6f6465223a226161616130303033222c22617474656d7074223a322c22776569676874223a312e302c226c6f6164223a302e302c226361706163697479223a342e302c22726576696577223a747275657d7d', 50);
INSERT INTO public.stored_events VALUES ('aaaa0000', 36, 'work-saved.v1', '\x7b2268617368223a2237356239633237366431653666636666323562376530643665353834646531373365663532636631313061613032323436663030343439323731356461303462222c22706f736974696f6e223a35312c226174223a313736373232383630303030302c226576656e74223a7b226e6f6465223a226161616130303033222c22617474656d7074223a322c22726566223a22726566732f6d696e65222c22636f6d6d6974223a226d696e652d636f6d6d6974222c226d6572676564223a747275657d7d', 51);
INSERT INTO public.stored_events VALUES ('aaaa0000', 37, 'submitted.v1', '\x7b2268617368223a2237386461646632656633343136336337613732646130316636343163623837663630623630666635383963633537343562333366356264666139643633646266222c22706f736974696f6e223a35322c226174223a313736373232383636303030302c226576656e74223a7b226e6f6465223a226161616130303033222c22617474656d7074223a322c22776f726b65725f656e646564223a747275652c22726573756c74223a226d696e6520726573756c74206f66206161616130303033227d7d', 52);
INSERT INTO public.stored_events VALUES ('aaaa0000', 38, 'dispatched.v1', '\x7b2268617368223a2232353730663633623133366536333861396163393433643734396330653332336438353035626135356661643438373733343437626633363338616161373362222c22706f736974696f6e223a35332c226174223a313736373232383732303030302c226576656e74223a7b226e6f6465223a226161616130303031222c22617474656d7074223a362c22776569676874223a312e302c226c6f6164223a302e302c226361706163697479223a342e307d7d', 53);
INSERT INTO public.stored_events VALUES ('aaaa0000', 39, 'proposed.v1', '\x7b2268617368223a2234333662663131316366663363323238613862373139646461336431333330303361323965663835643737393431613337353630346463336138636662653834222c22706f736974696f6e223a35342c226174223a313736373232383738303030302c226576656e74223a7b226e6f6465223a226161616130303031222c22617474656d7074223a362c22776f726b65725f656e646564223a747275652c22726573756c74223a226d696e6520726573756c74206f66206161616130303031227d7d', 54);
INSERT INTO public.stored_events VALUES ('aaaa0000', 40, 'dispatched.v1', '\x7b2268617368223a2266396634373333386666653063626336653566376566393064383032663231646538303334396262356237393931303465646634353233376232343937333132222c22706f736974696f6e223a35352c226174223a313736373232383834303030302c226576656e74223a7b226e6f6465223a226161616130303031222c22617474656d7074223a372c22776569676874223a312e302c226c6f6164223a302e302c226361706163697479223a342e302c22726576696577223a747275657d7d', 55);
INSERT INTO public.stored_events VALUES ('aaaa0000', 41, 'work-saved.v1', '\x7b2268617368223a2231613462633030346437313265646363396634303865383634366364336430353437326133343835343032333335656137633639633039326561653731663836222c22706f736974696f6e223a35362c226174223a313736373232383930303030302c226576656e74223a7b226e6f6465223a226161616130303031222c22617474656d7074223a372c22726566223a22726566732f6d696e65222c22636f6d6d6974223a226d696e652d636f6d6d6974222c226d6572676564223a747275657d7d', 56);
INSERT INTO public.stored_events VALUES ('aaaa0000', 42, 'submitted.v1', '\x7b2268617368223a2234623262613039363131333634663931613461373738663430326133303433336437333538373964386538343562643732616561363564343231306235626138222c22706f736974696f6e223a35372c226174223a313736373232383936303030302c226576656e74223a7b226e6f6465223a226161616130303031222c22617474656d7074223a372c22776f726b65725f656e646564223a747275652c22726573756c74223a226d696e6520726573756c74206f66206161616130303031227d7d', 57);
INSERT INTO public.stored_events VALUES ('aaaa0000', 43, 'dispatched.v1', '\x7b2268617368223a2237373663306537343065346363623830613966343465356439393634663633663430666366336262323636626265613463323262393431363834336539656634222c22706f736974696f6e223a35382c226174223a313736373232393032303030302c226576656e74223a7b226e6f6465223a226161616130303032222c22617474656d7074223a312c22776569676874223a312e302c226c6f6164223a302e302c226361706163697479223a342e307d7d', 58);
INSERT INTO public.stored_events VALUES ('aaaa0000', 44, 'proposed.v1', '\x7b2268617368223a2265643635316538396634313463633439303661313831363134306636356437666666646462643064346330663535633663643930313565313130653563633063222c22706f736974696f6e223a35392c226174223a313736373232393038303030302c226576656e74223a7b226e6f6465223a226161616130303032222c22617474656d7074223a312c22776f726b65725f656e646564223a747275652c22726573756c74223a226d696e6520726573756c74206f66206161616130303032227d7d', 59);
INSERT INTO public.stored_events VALUES ('aaaa0000', 45, 'dispatched.v1', '\x7b2268617368223a2264643137616239313837663866636534373539643539623662346531303333623536323030353061363863363437393431353335303837323836303966616664222c22706f736974696f6e223a36302c226174223a313736373232393134303030302c226576656e74223a7b226e6f6465223a226161616130303032222c22617474656d7074223a322c22776569676874223a312e302c226c6f6164223a302e302c226361706163697479223a342e302c22726576696577223a747275657d7d', 60);
INSERT INTO public.stored_events VALUES ('aaaa0000', 46, 'work-saved.v1', '\x7b2268617368223a2238373936316230313063653333313132626534656533663132323866643230346339353830363337336237636237336630616435663661303738363638623630222c22706f736974696f6e223a36312c226174223a313736373232393230303030302c226576656e74223a7b226e6f6465223a226161616130303032222c22617474656d7074223a322c22726566223a22726566732f6d696e65222c22636f6d6d6974223a226d696e652d636f6d6d6974222c226d6572676564223a747275657d7d', 61);
INSERT INTO public.stored_events VALUES ('aaaa0000', 47, 'submitted.v1', '\x7b2268617368223a2231376666383861383165613633643038633964643965636564363936386535383830306261303965356365643938373562396136316632366661626434353761222c22706f736974696f6e223a36322c226174223a313736373232393236303030302c226576656e74223a7b226e6f6465223a226161616130303032222c22617474656d7074223a322c22776f726b65725f656e646564223a747275652c22726573756c74223a226d696e6520726573756c74206f66206161616130303032227d7d', 62);
INSERT INTO public.stored_events VALUES ('aaaa0000', 48, 'dispatched.v1', '\x7b2268617368223a2238643536623633646433363966393839343130356163623538623838303933346632343036366134653936336231316130666439376635383333363865396539222c22706f736974696f6e223a36332c226174223a313736373232393332303030302c226576656e74223a7b226e6f6465223a226161616130303030222c22617474656d7074223a322c22776569676874223a312e302c226c6f6164223a302e302c226361706163697479223a342e307d7d', 63);
INSERT INTO public.stored_events VALUES ('aaaa0000', 49, 'proposed.v1', '\x7b2268617368223a2261373666336538303235653962303638313262643139633533666561353062363866633862616231363563306464333730666264633137333062383237396532222c22706f736974696f6e223a36342c226174223a313736373232393338303030302c226576656e74223a7b226e6f6465223a226161616130303030222c22617474656d7074223a322c22776f726b65725f656e646564223a747275652c22726573756c74223a226d696e6520726573756c74206f66206161616130303030227d7d', 64);
INSERT INTO public.stored_events VALUES ('aaaa0000', 50, 'dispatched.v1', '\x7b2268617368223a2235633663323239653562666334653435626132613266303731643731353761633831393239326431326636343639623466383161666664643563306266663639222c22706f736974696f6e223a36352c226174223a313736373232393434303030302c226576656e74223a7b226e6f6465223a226161616130303030222c22617474656d7074223a332c22776569676874223a312e302c226c6f6164223a302e302c226361706163697479223a342e302c22726576696577223a747275657d7d', 65);
INSERT INTO public.stored_events VALUES ('aaaa0000', 51, 'work-saved.v1', '\x7b2268617368223a2262636138373038313461363230613333326661326330366438303364616639663963366437616533326165373961353430366366653834613536383262613866222c22706f736974696f6e223a36362c226174223a313736373232393530303030302c226576656e74223a7b226e6f6465223a226161616130303030222c22617474656d7074223a332c22726566223a22726566732f6d696e65222c22636f6d6d6974223a226d696e652d636f6d6d6974222c226d6572676564223a747275657d7d', 66);
INSERT INTO public.stored_events VALUES ('aaaa0000', 52, 'submitted.v1', '\x7b2268617368223a2263306534613937353136316463643035333231663363633439333335386365663533376437336162666162353161633831646530353539356237303466363231222c22706f736974696f6e223a36372c226174223a313736373232393536303030302c226576656e74223a7b226e6f6465223a226161616130303030222c22617474656d7074223a332c22776f726b65725f656e646564223a747275652c22726573756c74223a226d696e6520726573756c74206f66206161616130303030227d7d', 67);
INSERT INTO public.stored_events VALUES ('aaaa0000', 53, 'notified.v1', '\x7b2268617368223a2262653235373339303666356638633030663030656430383935366638333862313662623239643639326335343933383931623438323530636336663861336130222c22706f736974696f6e223a36382c226174223a313736373232393632303030302c226576656e74223a7b226e6f74696365223a2261616161303030302d31342d61616161303030312d74726f75626c6564227d7d', 68);
INSERT INTO public.stored_events VALUES ('aaaa0000', 54, 'notified.v1', '\x7b2268617368223a2232333539663866666161646163363434353463613266343939333664633665323765366336343435323230306331303838636365373761363430333665636566222c22706f736974696f6e223a36392c226174223a313736373232393638303030302c226576656e74223a7b226e6f74696365223a2261616161303030302d32322d61616161303030312d7175657374696f6e227d7d', 69);
INSERT INTO public.stored_events VALUES ('aaaa0000', 55, 'notified.v1', '\x7b2268617368223a2233623236336361333532613534386637393433646364313966623437366439336232613937376537353665386462653034643236396634613932626139356530222c22706f736974696f6e223a37302c226174223a313736373232393734303030302c226576656e74223a7b226e6f74696365223a2261616161303030302d35322d61616161303030302d656e646564227d7d', 70);
INSERT INTO public.stored_events VALUES ('aaaa0000', 56, 'result-read.v1', '\x7b2268617368223a2239383437623834393762383539656234616464373335616365316364336561333762316237646465613531323033383838663835316530333762613162633938222c22706f736974696f6e223a37312c226174223a313736373232393830303030302c226576656e74223a7b226279223a226d696e652d6f776e6572227d7d', 71);
INSERT INTO public.stored_events VALUES ('aaaa0000', 57, 'archived.v1', '\x7b2268617368223a2239363539353933373331383638646635623131313432326635646361633631326336333335666332386338653964303333626161643236393561343734633238222c22706f736974696f6e223a37322c226174223a313736373232393836303030302c226576656e74223a7b226279223a226d696e652d6f776e6572227d7d', 72);
INSERT INTO public.stored_events VALUES ('bbbb0000', 6, 'deleted.v1', '\x7b2268617368223a2261316338643132383664666135653332616666333538636665376665646161313861326637376635653565383165303238383465396637653065383832623932222c22706f736974696f6e223a37332c226174223a313736373232393932303030302c226576656e74223a7b226279223a227468656972732d6f776e6572227d7d', 73);
INSERT INTO public.stored_events VALUES ('engine', 11, 'engine-stopped.v1', '\x7b2268617368223a2262363638623234636439313261346235353462613465653731313337663937346161643630393862303861323635656264643133356238316237396534363466222c22706f736974696f6e223a37342c226174223a313736373232393938303030302c226576656e74223a7b7d7d', 74);
INSERT INTO public.stored_events VALUES ('engine', 12, 'engine-started.v1', '\x7b2268617368223a2230653064393966363336653935373533613861383361333561346364303638383961326338396135616437303665386435356164383433343861623761313266222c22706f736974696f6e223a37352c226174223a313736373233303034303030302c226576656e74223a7b2273746f7265223a223537303765222c22726f6f6d223a7b226361706163697479223a342e302c226d61785f636f6e63757272656e74223a362c226d656d6f72795f666c6f6f72223a302c22726573657276655f61667465725f6d73223a3330303030307d2c226b696e6473223a5b226167656e74222c22636f6d6d616e64225d2c226f757461676573223a5b5d2c2272656c65617365223a22227d7d', 75);
INSERT INTO public.stored_events VALUES ('cccc0000', 1, 'created.v1', '\x7b2268617368223a2232343639366566623265363737313532613638663635626666663636626361343766333061343536313831623337353361653731336436303661633939303734222c22706f736974696f6e223a37362c226174223a313736373233303130303030302c226576656e74223a7b22726f6f74223a7b226964223a226363636330303030222c227469746c65223a225469746c65206f66206363636330303030222c226465736372697074696f6e223a22476f616c206f66206363636330303030222c22776569676874223a312e302c226166746572223a5b5d7d2c226f776e6572223a22616c696365222c226469726563746f7279223a222f222c22776f726b6572223a7b226b696e64223a226167656e74222c22746172676574223a22636c61756465222c227065726d697373696f6e73223a2265646974222c22616c6c6f77223a5b2266657463683a6578616d706c652e636f6d225d2c2270726f7669646572223a22636c61756465222c22636865636b73223a5b5d2c2273616e64626f78223a747275657d2c226c696d697473223a7b226d61785f6661696c75726573223a352c226d61785f6661696c65645f737461727473223a352c226d61785f756e636861726765645f726f756e6473223a31302c226d61785f6465707468223a382c226d61785f6e6f646573223a3230302c226d61785f6368696c6472656e223a362c22696e6c696e655f726573756c74223a323030302c227374616c655f61667465725f6d73223a313830303030302c22726f756e645f6c696d69745f6d73223a333630303030302c226c6f6e676573745f726f756e645f6d73223a38363430303030302c22636f6f6c646f776e5f6d73223a33303030302c226c6f6e676573745f636f6f6c646f776e5f6d73223a3630303030302c22616e737765725f77697468696e5f6d73223a3930303030302c22636865636b5f6c696d69745f6d73223a313830303030302c2274726f75626c65645f7374616c6c73223a322c2274726f75626c65645f68616e6773223a332c2274726f75626c65645f6661696c75726573223a342c2274726f75626c65645f6661696c65645f737461727473223a347d2c22636865636b223a226d616b6520636865636b222c22776f726b7370616365223a7b227265706f7369746f7279223a222f7372762f73686f70222c2262617365223a2262343565222c2270726f74656374223a5b2274657374732f225d2c226272616e6368223a226d61696e227d2c2266616c6c6261636b223a5b7b226b696e64223a226167656e74222c22746172676574223a22636f646578222c22616c6c6f77223a5b5d2c2270726f7669646572223a22636f646578222c22636865636b73223a5b5d7d5d2c22726571756573745f6b6579223a226b6579222c22726571756573745f646967657374223a22643136653537222c22706c616e223a5b7b22706172656e74223a226363636330303030222c226e6f6465223a7b226964223a226363636330303031222c227469746c65223a225469746c65206f66206363636330303031222c226465736372697074696f6e223a22476f616c206f66206363636330303031222c22756e6974223a5b222f7372762f73686f702f61222c222f7372762f73686f702f62225d2c22776569676874223a312e302c226166746572223a5b5d7d7d5d2c22617070726f76655f706c616e223a747275652c227265766965776572223a7b22776f726b6572223a7b226b696e64223a226167656e74222c22746172676574223a22636c61756465222c227065726d697373696f6e73223a2265646974222c22616c6c6f77223a5b2266657463683a6578616d706c652e636f6d225d2c2270726f7669646572223a22636c61756465222c22636865636b73223a5b5d2c2273616e64626f78223a747275657d2c226d61785f72657669657773223a327d2c2270756c6c5f72657175657374223a747275652c22766961223a2268747470227d7d', 76);
INSERT INTO public.stored_events VALUES ('cccc0000', 2, 'paused.v1', '\x7b2268617368223a2261663564366335393664343438633634353235626339383231383238386436386162326466353065303234353037623934336165326665383439323834643363222c22706f736974696f6e223a37372c226174223a313736373233303136303030302c226576656e74223a7b226361757365223a22706c616e222c22726561736f6e223a2249747320706c616e20776169747320666f7220796f752e227d7d', 77);
INSERT INTO public.stored_events VALUES ('cccc0000', 3, 'plan-approved.v1', '\x7b2268617368223a2237633131323032306332336232623131313162353363663939343237613536613635316432333234353766363766626231656630613734356331623637663664222c22706f736974696f6e223a37382c226174223a313736373233303232303030302c226576656e74223a7b22766961223a22636c69222c226279223a22616c696365227d7d', 78);
INSERT INTO public.stored_events VALUES ('cccc0000', 4, 'resumed.v1', '\x7b2268617368223a2239323066363033303262363636343532373534346335616663373066666563653132343561313233363138643733303062386465356630613563333234356232222c22706f736974696f6e223a37392c226174223a313736373233303238303030302c226576656e74223a7b22766961223a22636c69222c226279223a22616c696365227d7d', 79);
INSERT INTO public.stored_events VALUES ('cccc0000', 5, 'reconfigured.v1', '\x7b2268617368223a2235653130353134633463373231616464306566633432663434313663363865366538343435653533663536623464633064336533333233393762383962373661222c22706f736974696f6e223a38302c226174223a313736373233303334303030302c226576656e74223a7b22766961223a22636c69222c226279223a22616c696365222c22776f726b6572223a7b226b696e64223a226167656e74222c22746172676574223a22636c61756465222c227065726d697373696f6e73223a2265646974222c22616c6c6f77223a5b2266657463683a6578616d706c652e636f6d225d2c2270726f7669646572223a22636c61756465222c22636865636b73223a5b5d2c2273616e64626f78223a747275657d2c226c696d697473223a7b226d61785f6661696c75726573223a352c226d61785f6661696c65645f737461727473223a352c226d61785f756e636861726765645f726f756e6473223a31302c226d61785f6465707468223a382c226d61785f6e6f646573223a3230302c226d61785f6368696c6472656e223a362c22696e6c696e655f726573756c74223a323030302c227374616c655f61667465725f6d73223a313830303030302c22726f756e645f6c696d69745f6d73223a333630303030302c226c6f6e676573745f726f756e645f6d73223a38363430303030302c22636f6f6c646f776e5f6d73223a33303030302c226c6f6e676573745f636f6f6c646f776e5f6d73223a3630303030302c22616e737765725f77697468696e5f6d73223a3930303030302c22636865636b5f6c696d69745f6d73223a313830303030302c2274726f75626c65645f7374616c6c73223a322c2274726f75626c65645f68616e6773223a332c2274726f75626c65645f6661696c75726573223a342c2274726f75626c65645f6661696c65645f737461727473223a347d2c22627564676574223a7b226d61785f746f6b656e73223a313030303030302c22646561646c696e655f6d73223a313030303030303030307d2c22636865636b223a226d616b652074657374222c2270726f66696c6573223a7b227370617265223a7b226b696e64223a226167656e74222c22746172676574223a22636f646578222c22616c6c6f77223a5b5d2c2270726f7669646572223a22636f646578222c22636865636b73223a5b5d7d7d7d7d', 80);
INSERT INTO public.stored_events VALUES ('cccc0000', 6, 'trial-ended.v1', '\x7b2268617368223a2265623331303932306465626337363332633137643161346435313534666132313538626266653861363965386133623961373439396666383439613232613566222c22706f736974696f6e223a38312c226174223a313736373233303430303030302c226576656e74223a7b226f7574636f6d65223a226661696c6564222c2265766964656e6365223a7b22657869745f737461747573223a327d2c22626c6f636b6564223a5b2266657463683a6578616d706c652e6f7267225d7d7d', 81);
INSERT INTO public.stored_events VALUES ('cccc0000', 7, 'dispatched.v1', '\x7b2268617368223a2235353334323561356364626130356537373536396131386334366431306233393563303365303830373730333564636235663134323561323535626664376335222c22706f736974696f6e223a38322c226174223a313736373233303436303030302c226576656e74223a7b226e6f6465223a226363636330303031222c22617474656d7074223a312c22776569676874223a312e302c226c6f6164223a302e302c226361706163697479223a342e307d7d', 82);
INSERT INTO public.stored_events VALUES ('engine', 13, 'provider-paused.v1', '\x7b2268617368223a2266343638666335623831613666336230636533376361393439326336633366313664663932383965343933396435666136636530373565653335373132663933222c22706f736974696f6e223a38332c226174223a313736373233303532303030302c226576656e74223a7b226f7574616765223a7b2270726f7669646572223a22636c61756465222c226b696e64223a2271756f7461222c22756e74696c223a313736373233303532303030302c22737472696b6573223a312c2264657461696c223a224e6f20637265646974206973206c6566742e222c2273696e6365223a313736373233303532303030307d7d7d', 83);
INSERT INTO public.stored_events VALUES ('cccc0000', 8, 'reclaimed.v1', '\x7b2268617368223a2232383635316435383439663265373562323062373138343830306438356237363136386439353562386261663632643834666263353065393664353138356161222c22706f736974696f6e223a38342c226174223a313736373233303538303030302c226576656e74223a7b226e6f6465223a226363636330303031222c22617474656d7074223a312c22776f726b65725f656e646564223a747275652c226361757365223a2270726f7669646572222c2265766964656e6365223a7b226572726f72223a224e6f20637265646974206973206c6566742e227d2c226f7574616765223a2271756f7461222c2272656d656d6265726564223a66616c73657d7d', 84);
INSERT INTO public.stored_events VALUES ('cccc0000', 9, 'outage-reported.v1', '\x7b2268617368223a2265616331323433666361663331333037306665633161316135643330666137666661313263306238623562353264333264656433346237653331366336323466222c22706f736974696f6e223a38352c226174223a313736373233303634303030302c226576656e74223a7b226e6f6465223a226363636330303031222c226f7574616765223a7b2270726f7669646572223a22636c61756465222c226b696e64223a2271756f7461222c22756e74696c223a313736373233303532303030302c22737472696b6573223a312c2264657461696c223a224e6f20637265646974206973206c6566742e222c2273696e6365223a313736373233303532303030307d7d7d', 85);
INSERT INTO public.stored_events VALUES ('engine', 14, 'provider-recovered.v1', '\x7b2268617368223a2262316138316431316338336235366661643831626237393939363732613766653361396630353232353539303761373861633936656564346235326365333038222c22706f736974696f6e223a38362c226174223a313736373233303730303030302c226576656e74223a7b2270726f7669646572223a22636c61756465227d7d', 86);
INSERT INTO public.stored_events VALUES ('cccc0000', 10, 'dispatched.v1', '\x7b2268617368223a2264323436313433663539306462646135376466626165366238613763323935376533353635633231656330343165353566383566373131613030353331663035222c22706f736974696f6e223a38372c226174223a313736373233303736303030302c226576656e74223a7b226e6f6465223a226363636330303031222c22617474656d7074223a322c22776569676874223a312e302c226c6f6164223a302e302c226361706163697479223a342e302c2266616c6c6261636b223a7b226b696e64223a226167656e74222c22746172676574223a22636f646578222c22616c6c6f77223a5b5d2c2270726f7669646572223a22636f646578222c22636865636b73223a5b5d7d7d7d', 87);
INSERT INTO public.stored_events VALUES ('cccc0000', 11, 'started.v1', '\x7b2268617368223a2264653631666166643966343330303263386562386266376237613831633061366363306538333863323534303836646262646533326334333765326435633739222c22706f736974696f6e223a38382c226174223a313736373233303832303030302c226576656e74223a7b226e6f6465223a226363636330303031222c22617474656d7074223a322c226d616368696e65223a227365636f6e64227d7d', 88);
INSERT INTO public.stored_events VALUES ('cccc0000', 12, 'denied.v1', '\x7b2268617368223a2239646432386563626162306536353130643763646337653131373665363665323262393964386439313238626439333564656134613933343064336530626361222c22706f736974696f6e223a38392c226174223a313736373233303838303030302c226576656e74223a7b226e6f6465223a226363636330303031222c22617474656d7074223a322c22616374696f6e223a227265616368206974222c22616363657373223a2266657463683a6578616d706c652e6f7267227d7d', 89);
INSERT INTO public.stored_events VALUES ('cccc0000', 13, 'asked.v1', '\x7b2268617368223a2230316662313030616263303035643831333232383436363061613264666132333030626338306532666437623833313763353731363632313661366663623039222c22706f736974696f6e223a39302c226174223a313736373233303934303030302c226576656e74223a7b226e6f6465223a226363636330303031222c22617474656d7074223a322c22776f726b65725f656e646564223a747275652c227175657374696f6e223a227265616368206974222c22756e74696c223a333533343436313838303030302c22616363657373223a2266657463683a6578616d706c652e6f7267227d7d', 90);
INSERT INTO public.stored_events VALUES ('cccc0000', 14, 'answered.v1', '\x7b2268617368223a2238653564623166396563353333313732666538613937623766643437323939383732326561343665326132613563633961633430353531383435313737646437222c22706f736974696f6e223a39312c226174223a313736373233313030303030302c226576656e74223a7b22766961223a22636c69222c226e6f6465223a226363636330303031222c2274657874223a22796573222c226772616e746564223a747275652c226279223a22616c696365227d7d', 91);
INSERT INTO public.stored_events VALUES ('cccc0000', 15, 'attached.v1', '\x7b2268617368223a2230353565326533643362633063663365343664343938633336623138646237613163333337616566363162646664383265623565333864346262336261386630222c22706f736974696f6e223a39322c226174223a313736373233313036303030302c226576656e74223a7b22766961223a22636c69222c226e6f6465223a226363636330303031222c226279223a22616c696365227d7d', 92);
INSERT INTO public.stored_events VALUES ('cccc0000', 16, 'dispatched.v1', '\x7b2268617368223a2232356631623533663534336166623764636263663034376134356539666331383961663133363762396465323966386139663065323032633965663832613962222c22706f736974696f6e223a39332c226174223a313736373233313132303030302c226576656e74223a7b226e6f6465223a226363636330303031222c22617474656d7074223a332c22776569676874223a312e302c226c6f6164223a302e302c226361706163697479223a342e307d7d', 93);
INSERT INTO public.stored_events VALUES ('cccc0000', 17, 'proposed.v1', '\x7b2268617368223a2236343830656462656538653566373233323431393830633335396363383462616164623134316238376665363761393065363837663836386235643536343238222c22706f736974696f6e223a39342c226174223a313736373233313138303030302c226576656e74223a7b226e6f6465223a226363636330303031222c22617474656d7074223a332c22776f726b65725f656e646564223a747275652c22726573756c74223a22546865207061727420697320646f6e652e227d7d', 94);
INSERT INTO public.stored_events VALUES ('cccc0000', 18, 'dispatched.v1', '\x7b2268617368223a2236616233623930653466643639613366373736316637653363396339373663643737653566303633353461316563333762396237353239643034633932363032222c22706f736974696f6e223a39352c226174223a313736373233313234303030302c226576656e74223a7b226e6f6465223a226363636330303031222c22617474656d7074223a342c22776569676874223a312e302c226c6f6164223a302e302c226361706163697479223a342e302c22726576696577223a747275657d7d', 95);
INSERT INTO public.stored_events VALUES ('cccc0000', 19, 'reclaimed.v1', '\x7b2268617368223a2235643366636632353335353631326263303361653533306233363131386138616537366336613962383638303764306534316537343433343535373330336164222c22706f736974696f6e223a39362c226174223a313736373233313330303030302c226576656e74223a7b226e6f6465223a226363636330303031222c22617474656d7074223a342c22776f726b65725f656e646564223a747275652c226361757365223a22756e636f6e6669726d6564222c2265766964656e6365223a7b226572726f72223a224974206368616e676573206120746573742e222c2266696e64696e6773223a5b2274657374732f746573745f612e7079225d7d2c2272656d656d6265726564223a66616c73657d7d', 96);
INSERT INTO public.stored_events VALUES ('cccc0000', 20, 'dispatched.v1', '\x7b2268617368223a2265323239366437373136323433346536316437666338643130663330303561353432366161656164373234303738306537656537666434343530393032393266222c22706f736974696f6e223a39372c226174223a313736373233313336303030302c226576656e74223a7b226e6f6465223a226363636330303031222c22617474656d7074223a352c22776569676874223a312e302c226c6f6164223a302e302c226361706163697479223a342e307d7d', 97);
INSERT INTO public.stored_events VALUES ('cccc0000', 21, 'baseline-recorded.v1', '\x7b2268617368223a2236646137316136316532616134626638636337613562356235333134646437616337333764643231313063666533633366656233666332613631383931613632222c22706f736974696f6e223a39382c226174223a313736373233313432303030302c226576656e74223a7b226e6f6465223a226363636330303031222c22617474656d7074223a352c22626173656c696e65223a7b2276657273696f6e223a32302c22636f7272656374696f6e73223a302c226e6f746573223a302c226368696c6472656e223a5b5d2c2266696e6765727072696e74223a2233653231633862616432333936323432222c22617474656d7074223a352c2272656d61726b73223a224d696e642069742e227d7d7d', 98);
INSERT INTO public.stored_events VALUES ('cccc0000', 22, 'proposed.v1', '\x7b2268617368223a2238623337333066316363363836383962373634613864326461373530313532643966326462666133316431323138353865623033363533656162633366356136222c22706f736974696f6e223a39392c226174223a313736373233313438303030302c226576656e74223a7b226e6f6465223a226363636330303031222c22617474656d7074223a352c22776f726b65725f656e646564223a747275652c22726573756c74223a22546865207061727420697320646f6e652e227d7d', 99);
INSERT INTO public.stored_events VALUES ('cccc0000', 23, 'dispatched.v1', '\x7b2268617368223a2238643864386435323435393066653038616462343137653366643530383738373030346236336265326662343034653630653564623332613837656431366137222c22706f736974696f6e223a3130302c226174223a313736373233313534303030302c226576656e74223a7b226e6f6465223a226363636330303031222c22617474656d7074223a362c22776569676874223a312e302c226c6f6164223a302e302c226361706163697479223a342e302c22726576696577223a747275657d7d', 100);
INSERT INTO public.stored_events VALUES ('cccc0000', 24, 'work-saved.v1', '\x7b2268617368223a2238643461393939666435313664336362373164393132356632376539316462353438336265373961343766623162623335326632303463343664366135646563222c22706f736974696f6e223a3130312c226174223a313736373233313630303030302c226576656e74223a7b226e6f6465223a226363636330303031222c22617474656d7074223a362c22726566223a22726566732f68656164732f6d697373696f6e2f6363636330303030222c22636f6d6d6974223a22633066666565222c226d6572676564223a747275652c22656d707479223a66616c73652c226c656674223a5b7b226b696e64223a2269676e6f726564222c226e616d65223a2264697374222c22706c616365223a226b6570742f63636363303030302f63636363303030312f64697374227d5d2c22636865636b5f6368616e676573223a5b7b2270617468223a2274657374732f746573745f612e7079222c226368616e6765223a226368616e676564222c226e6f6465223a226363636330303031222c22726561736f6e223a224f6c642e227d5d7d7d', 101);
INSERT INTO public.stored_events VALUES ('cccc0000', 25, 'submitted.v1', '\x7b2268617368223a2263363666323739626135383636323334633131393965646233613432636465353965323331386261316563343937353436643331626164613265303536346466222c22706f736974696f6e223a3130322c226174223a313736373233313636303030302c226576656e74223a7b226e6f6465223a226363636330303031222c22617474656d7074223a362c22776f726b65725f656e646564223a747275652c22726573756c74223a22546865207061727420697320646f6e652e227d7d', 102);
INSERT INTO public.stored_events VALUES ('cccc0000', 26, 'dispatched.v1', '\x7b2268617368223a2263373962623530356335623132366232386435613037626666336239343635616134643233313638313130613839303832613533616565313737653236363062222c22706f736974696f6e223a3130332c226174223a313736373233313732303030302c226576656e74223a7b226e6f6465223a226363636330303030222c22617474656d7074223a312c22776569676874223a312e302c226c6f6164223a302e302c226361706163697479223a342e307d7d', 103);
INSERT INTO public.stored_events VALUES ('cccc0000', 27, 'proposed.v1', '\x7b2268617368223a2264306662633734636333316564623465313630363233376664643035316236346332636533336331326235303133313434343339356234623461316136313436222c22706f736974696f6e223a3130342c226174223a313736373233313738303030302c226576656e74223a7b226e6f6465223a226363636330303030222c22617474656d7074223a312c22776f726b65725f656e646564223a747275652c22726573756c74223a22416c6c20697320646f6e652e227d7d', 104);
INSERT INTO public.stored_events VALUES ('cccc0000', 28, 'dispatched.v1', '\x7b2268617368223a2262626233363235646362363435323232313362653563383636653432373662373630626130333665393639366234646132633531366666303739376439356636222c22706f736974696f6e223a3130352c226174223a313736373233313834303030302c226576656e74223a7b226e6f6465223a226363636330303030222c22617474656d7074223a322c22776569676874223a312e302c226c6f6164223a302e302c226361706163697479223a342e302c22726576696577223a747275657d7d', 105);
INSERT INTO public.stored_events VALUES ('cccc0000', 29, 'review-requested.v1', '\x7b2268617368223a2261623332633535376339633133663939313236343736333033363662646538333230343663383030636235396435303038616634373137393036613062633238222c22706f736974696f6e223a3130362c226174223a313736373233313930303030302c226576656e74223a7b226e6f6465223a226363636330303030222c22617474656d7074223a322c22776f726b65725f656e646564223a747275652c22726573756c74223a22416c6c20697320646f6e652e222c227265766965776572223a7b226964223a226363636330303032222c227469746c65223a225469746c65206f66206363636330303032222c226465736372697074696f6e223a22476f616c206f66206363636330303032222c22776569676874223a312e302c226166746572223a5b5d2c22776f726b6572223a7b226b696e64223a226167656e74222c22746172676574223a22636c61756465222c227065726d697373696f6e73223a2265646974222c22616c6c6f77223a5b2266657463683a6578616d706c652e636f6d225d2c2270726f7669646572223a22636c61756465222c22636865636b73223a5b5d2c2273616e64626f78223a747275657d7d7d7d', 106);
INSERT INTO public.stored_events VALUES ('cccc0000', 30, 'dispatched.v1', '\x7b2268617368223a2264653132656131393430636334396532663965636232653437633263353932643766653637393331383433393561663364353839386566376462326664623734222c22706f736974696f6e223a3130372c226174223a313736373233313936303030302c226576656e74223a7b226e6f6465223a226363636330303032222c22617474656d7074223a312c22776569676874223a312e302c226c6f6164223a302e302c226361706163697479223a342e307d7d', 107);
INSERT INTO public.stored_events VALUES ('cccc0000', 31, 'submitted.v1', '\x7b2268617368223a2238316162343031356366333933303634616262626330363265303663383463643061393731376135636665306435643166666563313763343063356536333762222c22706f736974696f6e223a3130382c226174223a313736373233323032303030302c226576656e74223a7b226e6f6465223a226363636330303032222c22617474656d7074223a312c22776f726b65725f656e646564223a747275652c22726573756c74223a22414343455054222c226163636570746564223a747275657d7d', 108);
INSERT INTO public.stored_events VALUES ('cccc0000', 32, 'dispatched.v1', '\x7b2268617368223a2239303138373636653936376264616266333536316263353264396232353462366261613561303331393438626663643166376639663761333661396162613162222c22706f736974696f6e223a3130392c226174223a313736373233323038303030302c226576656e74223a7b226e6f6465223a226363636330303030222c22617474656d7074223a332c22776569676874223a312e302c226c6f6164223a302e302c226361706163697479223a342e302c22726576696577223a747275657d7d', 109);
INSERT INTO public.stored_events VALUES ('cccc0000', 33, 'submitted.v1', '\x7b2268617368223a2235326137326138383435663962323263666133613334386234626131623335383334356631613232303536356362363965373465386465366161343738626530222c22706f736974696f6e223a3131302c226174223a313736373233323134303030302c226576656e74223a7b226e6f6465223a226363636330303030222c22617474656d7074223a332c22776f726b65725f656e646564223a747275652c22726573756c74223a22416c6c20697320646f6e652e227d7d', 110);
INSERT INTO public.stored_events VALUES ('cccc0000', 34, 'undelivered.v1', '\x7b2268617368223a2236383437313465366264363734353962323636363438376531613463653735306233333435353338373332326664623633656138323661393237373632323936222c22706f736974696f6e223a3131312c226174223a313736373233323230303030302c226576656e74223a7b226e6f74696365223a2263636363303030302d33332d63636363303030302d656e646564222c226572726f72223a2273746174757320343034227d7d', 111);
INSERT INTO public.stored_events VALUES ('cccc0000', 35, 'pushed.v1', '\x7b2268617368223a2234356236613930303331643837303664363538313262373239373535306166623030306236363964663732636665613638373461343335373363386433303563222c22706f736974696f6e223a3131322c226174223a313736373233323236303030302c226576656e74223a7b226279223a22616c696365222c226572726f72223a225468657265206973206e6f2072656d6f74652e227d7d', 112);
INSERT INTO public.stored_events VALUES ('cccc0000', 36, 'pushed.v1', '\x7b2268617368223a2265623461666237613538373862623036643932623664643635373535336662316534616133633266313866663831313939383539656533613438303235363135222c22706f736974696f6e223a3131332c226174223a313736373233323332303030302c226576656e74223a7b22766961223a22636c69222c226279223a22616c696365222c226272616e6368223a22776f726b222c22636f6d6d6974223a22633066666565222c2275726c223a2268747470733a2f2f6578616d706c652e636f6d2f70756c6c2f31227d7d', 113);
INSERT INTO public.stored_events VALUES ('cccc0000', 37, 'landed.v1', '\x7b2268617368223a2235303064313766363862663634633033313638303861633431393862616461396435306166336137326565643931653130313161636235666638623331656265222c22706f736974696f6e223a3131342c226174223a313736373233323338303030302c226576656e74223a7b22766961223a22636c69222c226279223a22616c696365222c22696e746f223a226d61696e222c22636f6d6d6974223a22316134646564227d7d', 114);
INSERT INTO public.stored_events VALUES ('cccc0000', 38, 'cleaned.v1', '\x7b2268617368223a2231613166666638643866613864383165373634333531616439333237316633383439636134326235663963643865343533633262313936373762636638646265222c22706f736974696f6e223a3131352c226174223a313736373233323434303030302c226576656e74223a7b22766961223a22636c69222c226279223a22616c696365227d7d', 115);
INSERT INTO public.stored_events VALUES ('dddd0000', 1, 'created.v1', '\x7b2268617368223a2232363263393339613661346239643135343062393763303430386539636439616635356561396134643537613564653266656530366666386563313564316336222c22706f736974696f6e223a3131362c226174223a313736373233323530303030302c226576656e74223a7b22726f6f74223a7b226964223a226464646430303030222c227469746c65223a226572617365642d31222c226465736372697074696f6e223a226572617365642d32222c22776569676874223a312e302c226166746572223a5b5d7d2c226f776e6572223a22616c696365222c226469726563746f7279223a222f222c22776f726b6572223a7b226b696e64223a226167656e74222c22746172676574223a22636c61756465222c227065726d697373696f6e73223a2265646974222c22616c6c6f77223a5b226572617365642d34225d2c2270726f7669646572223a22636c61756465222c22636865636b73223a5b5d2c2273616e64626f78223a747275657d2c226c696d697473223a7b226d61785f6661696c75726573223a352c226d61785f6661696c65645f737461727473223a352c226d61785f756e636861726765645f726f756e6473223a31302c226d61785f6465707468223a382c226d61785f6e6f646573223a3230302c226d61785f6368696c6472656e223a362c22696e6c696e655f726573756c74223a323030302c227374616c655f61667465725f6d73223a313830303030302c22726f756e645f6c696d69745f6d73223a333630303030302c226c6f6e676573745f726f756e645f6d73223a38363430303030302c22636f6f6c646f776e5f6d73223a33303030302c226c6f6e676573745f636f6f6c646f776e5f6d73223a3630303030302c22616e737765725f77697468696e5f6d73223a3930303030302c22636865636b5f6c696d69745f6d73223a313830303030302c2274726f75626c65645f7374616c6c73223a322c2274726f75626c65645f68616e6773223a332c2274726f75626c65645f6661696c75726573223a342c2274726f75626c65645f6661696c65645f737461727473223a347d2c226261746368223a5b226464646430303030222c226666666630303030225d2c22766961223a2268747470227d7d', 116);
INSERT INTO public.stored_events VALUES ('ffff0000', 1, 'created.v1', '\x7b2268617368223a2238663565653336346536323838656166383735393366663937336662663037613062633364613061393931373338656664653930376633376234333135386162222c22706f736974696f6e223a3131372c226174223a313736373233323536303030302c226576656e74223a7b22726f6f74223a7b226964223a226666666630303030222c227469746c65223a225469746c65206f66206666666630303030222c226465736372697074696f6e223a22476f616c206f66206666666630303030222c22776569676874223a312e302c226166746572223a5b5d7d2c226f776e6572223a22616c696365222c226469726563746f7279223a222f222c22776f726b6572223a7b226b696e64223a226167656e74222c22746172676574223a22636c61756465222c227065726d697373696f6e73223a2265646974222c22616c6c6f77223a5b2266657463683a6578616d706c652e636f6d225d2c2270726f7669646572223a22636c61756465222c22636865636b73223a5b5d2c2273616e64626f78223a747275657d2c226c696d697473223a7b226d61785f6661696c75726573223a352c226d61785f6661696c65645f737461727473223a352c226d61785f756e636861726765645f726f756e6473223a31302c226d61785f6465707468223a382c226d61785f6e6f646573223a3230302c226d61785f6368696c6472656e223a362c22696e6c696e655f726573756c74223a323030302c227374616c655f61667465725f6d73223a313830303030302c22726f756e645f6c696d69745f6d73223a333630303030302c226c6f6e676573745f726f756e645f6d73223a38363430303030302c22636f6f6c646f776e5f6d73223a33303030302c226c6f6e676573745f636f6f6c646f776e5f6d73223a3630303030302c22616e737765725f77697468696e5f6d73223a3930303030302c22636865636b5f6c696d69745f6d73223a313830303030302c2274726f75626c65645f7374616c6c73223a322c2274726f75626c65645f68616e6773223a332c2274726f75626c65645f6661696c75726573223a342c2274726f75626c65645f6661696c65645f737461727473223a347d2c22666f6c6c6f7773223a226363636330303030222c226261746368223a5b226464646430303030222c226666666630303030225d2c22766961223a2268747470227d7d', 117);
INSERT INTO public.stored_events VALUES ('dddd0000', 2, 'dispatched.v1', '\x7b2268617368223a2237663131346639666438336634373266323765306433303136326163323232626265313761316636363431643962323237643939363465326436313338623364222c22706f736974696f6e223a3131382c226174223a313736373233323632303030302c226576656e74223a7b226e6f6465223a226464646430303030222c22617474656d7074223a312c22776569676874223a312e302c226c6f6164223a302e302c226361706163697479223a342e307d7d', 118);
INSERT INTO public.stored_events VALUES ('engine', 15, 'provider-paused.v1', '\x7b2268617368223a2264393366343962323234303461356632306433373361386561656266363635376461396562373335623362643462636261306339626530636535623131633363222c22706f736974696f6e223a3131392c226174223a313736373233323638303030302c226576656e74223a7b226f7574616765223a7b2270726f7669646572223a22636c61756465222c226b696e64223a2271756f7461222c22756e74696c223a313736373233323638303030302c22737472696b6573223a312c2264657461696c223a22222c2273696e6365223a313736373233323638303030307d7d7d', 119);
INSERT INTO public.stored_events VALUES ('dddd0000', 3, 'reclaimed.v1', '\x7b2268617368223a2238356666663738313931303662623365623139616262616534343332383661323936383930643238373839386637633836343430653135366436323939333861222c22706f736974696f6e223a3132302c226174223a313736373233323734303030302c226576656e74223a7b226e6f6465223a226464646430303030222c22617474656d7074223a312c22776f726b65725f656e646564223a747275652c226361757365223a2270726f7669646572222c2265766964656e6365223a7b226572726f72223a226572617365642d35227d2c226f7574616765223a2271756f7461222c2272656d656d6265726564223a66616c73657d7d', 120);
INSERT INTO public.stored_events VALUES ('dddd0000', 4, 'outage-reported.v1', '\x7b2268617368223a2239666663383535383934386638336366616564666364333438646231346638363666363163336365626439383736613361313964363236306531333832336631222c22706f736974696f6e223a3132312c226174223a313736373233323830303030302c226576656e74223a7b226e6f6465223a226464646430303030222c226f7574616765223a7b2270726f7669646572223a22636c61756465222c226b696e64223a2271756f7461222c22756e74696c223a313736373233323638303030302c22737472696b6573223a312c2264657461696c223a226572617365642d35222c2273696e6365223a313736373233323638303030307d7d7d', 121);
INSERT INTO public.stored_events VALUES ('engine', 16, 'provider-recovered.v1', '\x7b2268617368223a2231616634343239623364326437313636313337396663313562656330633066643732653061656235396333643235333037636365646430333862643235393934222c22706f736974696f6e223a3132322c226174223a313736373233323836303030302c226576656e74223a7b2270726f7669646572223a22636c61756465227d7d', 122);
INSERT INTO public.stored_events VALUES ('ffff0000', 2, 'dispatched.v1', '\x7b2268617368223a2265343034366436373630303132656136643038383731366434346431316138303466643233613935376665316161636564303566623732326232356134613834222c22706f736974696f6e223a3132332c226174223a313736373233323932303030302c226576656e74223a7b226e6f6465223a226666666630303030222c22617474656d7074223a312c22776569676874223a312e302c226c6f6164223a302e302c226361706163697479223a342e307d7d', 123);
INSERT INTO public.stored_events VALUES ('ffff0000', 3, 'reclaimed.v1', '\x7b2268617368223a2263623736333531353464636535316562343066616365643530643139656665373538363937313664643163623437616635626564623832616164656162383739222c22706f736974696f6e223a3132342c226174223a313736373233323938303030302c226576656e74223a7b226e6f6465223a226666666630303030222c22617474656d7074223a312c22776f726b65725f656e646564223a747275652c226361757365223a2272657374617274222c2263726173686564223a747275652c2272656d656d6265726564223a66616c73657d7d', 124);
INSERT INTO public.stored_events VALUES ('ffff0000', 4, 'dispatched.v1', '\x7b2268617368223a2265646566366162353466633238666164643130623633333662353637373734663463353736333562636365656331613138616562353361633533633535653261222c22706f736974696f6e223a3132352c226174223a313736373233333034303030302c226576656e74223a7b226e6f6465223a226666666630303030222c22617474656d7074223a322c22776569676874223a312e302c226c6f6164223a302e302c226361706163697479223a342e307d7d', 125);
INSERT INTO public.stored_events VALUES ('ffff0000', 5, 'reclaimed.v1', '\x7b2268617368223a2232663661626439643339633834353665633063623764613234346639346231653238656430346437356163623563653733303430663664626631633962663962222c22706f736974696f6e223a3132362c226174223a313736373233333130303030302c226576656e74223a7b226e6f6465223a226666666630303030222c22617474656d7074223a322c22776f726b65725f656e646564223a747275652c226361757365223a2276616e6973686564222c2265766964656e6365223a7b227369676e616c223a225349474b494c4c222c226f75745f6f665f6d656d6f7279223a747275657d2c22636f6f6c646f776e5f756e74696c223a313736373233323932303030302c2272656d656d6265726564223a66616c73657d7d', 126);
INSERT INTO public.stored_events VALUES ('ffff0000', 6, 'dispatched.v1', '\x7b2268617368223a2237616530393632653431316631303337666137306436326434396166333765636266636465643366323735653961336665383335326163666364363939393435222c22706f736974696f6e223a3132372c226174223a313736373233333136303030302c226576656e74223a7b226e6f6465223a226666666630303030222c22617474656d7074223a332c22776569676874223a312e302c226c6f6164223a302e302c226361706163697479223a342e307d7d', 127);
INSERT INTO public.stored_events VALUES ('ffff0000', 7, 'submitted.v1', '\x7b2268617368223a2266393366653738653231316331333734323634646531353936666135393731373433633866323562376263613531353563613430396364393838636535393165222c22706f736974696f6e223a3132382c226174223a313736373233333232303030302c226576656e74223a7b226e6f6465223a226666666630303030222c22617474656d7074223a332c22776f726b65725f656e646564223a747275652c22726573756c74223a224e6f7468696e6720776173206c65667420746f20646f2e222c22756e6368616e676564223a747275657d7d', 128);
INSERT INTO public.stored_events VALUES ('dddd0000', 5, 'failed.v1', '\x7b2268617368223a2237643937636436663437343234306439636561646635393265663031666335633165383639313134643366356138343765633138383564373836393738393136222c22706f736974696f6e223a3132392c226174223a313736373233333238303030302c226576656e74223a7b22766961223a22636c69222c226e6f6465223a226464646430303030222c226361757365223a2263616e63656c6c6564222c22726561736f6e223a226572617365642d36222c2263616e63656c223a352c226279223a22616c696365227d7d', 129);
INSERT INTO public.stored_events VALUES ('eeee0000', 1, 'created.v1', '\x7b2268617368223a2230376531393932363636343331313061366131303661346563393033386139363765623135376265383335663762646564363864346638383663306366333936222c22706f736974696f6e223a3133302c226174223a313736373233333334303030302c226576656e74223a7b22726f6f74223a7b226964223a226565656530303030222c227469746c65223a225469746c65206f66206565656530303030222c226465736372697074696f6e223a22476f616c206f66206565656530303030222c22776569676874223a312e302c226166746572223a5b5d7d2c226f776e6572223a22616c696365222c226469726563746f7279223a222f222c22776f726b6572223a7b226b696e64223a22636f6d6d616e64222c22746172676574223a226563686f205c22244752454554494e475c22222c22616c6c6f77223a5b5d2c22636865636b73223a5b5d7d2c226c696d697473223a7b226d61785f6661696c75726573223a352c226d61785f6661696c65645f737461727473223a352c226d61785f756e636861726765645f726f756e6473223a31302c226d61785f6465707468223a382c226d61785f6e6f646573223a3230302c226d61785f6368696c6472656e223a362c22696e6c696e655f726573756c74223a323030302c227374616c655f61667465725f6d73223a313830303030302c22726f756e645f6c696d69745f6d73223a333630303030302c226c6f6e676573745f726f756e645f6d73223a38363430303030302c22636f6f6c646f776e5f6d73223a33303030302c226c6f6e676573745f636f6f6c646f776e5f6d73223a3630303030302c22616e737765725f77697468696e5f6d73223a3930303030302c22636865636b5f6c696d69745f6d73223a313830303030302c2274726f75626c65645f7374616c6c73223a322c2274726f75626c65645f68616e6773223a332c2274726f75626c65645f6661696c75726573223a342c2274726f75626c65645f6661696c65645f737461727473223a347d2c22766961223a2268747470227d7d', 130);
INSERT INTO public.stored_events VALUES ('eeee0000', 2, 'dispatched.v1', '\x7b2268617368223a2238373165326137303237303566653865316335363933386566373931356564366535343831643065306538626635356634326162386661323637383061323639222c22706f736974696f6e223a3133312c226174223a313736373233333430303030302c226576656e74223a7b226e6f6465223a226565656530303030222c22617474656d7074223a312c22776569676874223a312e302c226c6f6164223a302e302c226361706163697479223a342e307d7d', 131);
INSERT INTO public.stored_events VALUES ('eeee0000', 3, 'started.v1', '\x7b2268617368223a2233643936613761383733643763313065666239366433613330616461383430663363346330623130636632353936643632363462653336613336623733663061222c22706f736974696f6e223a3133322c226174223a313736373233333436303030302c226576656e74223a7b226e6f6465223a226565656530303030222c22617474656d7074223a312c227472616e736372697074223a227472616e736372697074732f35373037652d65656565303030302d312e6a736f6e6c227d7d', 132);
INSERT INTO public.stored_events VALUES ('eeee0000', 4, 'paused.v1', '\x7b2268617368223a2266313938653635353136646533373237346564323665346164356561663363656231393734363063393535323863363431613437346637366261633766646531222c22706f736974696f6e223a3133332c226174223a313736373233333532303030302c226576656e74223a7b22766961223a22636c69222c226361757365223a226f776e6572222c22726561736f6e223a22546865206f776e6572207061757365642069742e222c226279223a22616c696365227d7d', 133);
INSERT INTO public.stored_events VALUES ('eeee0000', 5, 'reclaimed.v1', '\x7b2268617368223a2239386133376338656139353262336638343831663132346261383963636431623333613235323237643862323935663963356161393362316536633837663164222c22706f736974696f6e223a3133342c226174223a313736373233333538303030302c226576656e74223a7b226e6f6465223a226565656530303030222c22617474656d7074223a312c22776f726b65725f656e646564223a747275652c226361757365223a22706175736564222c2272656d656d6265726564223a66616c73657d7d', 134);
INSERT INTO public.stored_events VALUES ('bbbb0000', 7, 'notified.v1', '\x7b2268617368223a2233306362383035393736313362326335306262623230393261306261376631383030363366383064336530396564623536666239646233663935356338346538222c22706f736974696f6e223a3133352c226174223a313736373233333634303030302c226576656e74223a7b226e6f74696365223a2262626262303030302d352d62626262303030302d656e646564227d7d', 135);
INSERT INTO public.stored_events VALUES ('dddd0000', 6, 'notified.v1', '\x7b2268617368223a2261653964363137623430646138323361303139303034303133666136613532333937336366613664383239346534353762613233613635336437613665323134222c22706f736974696f6e223a3133362c226174223a313736373233333730303030302c226576656e74223a7b226e6f74696365223a2264646464303030302d342d64646464303030302d6f7574616765227d7d', 136);
INSERT INTO public.stored_events VALUES ('dddd0000', 7, 'notified.v1', '\x7b2268617368223a2230353839623464666266393462396234316237366132666361663033346230326130376363323330653464323861343739656162626366353236653064376662222c22706f736974696f6e223a3133372c226174223a313736373233333736303030302c226576656e74223a7b226e6f74696365223a2264646464303030302d352d64646464303030302d656e646564227d7d', 137);
INSERT INTO public.stored_events VALUES ('ffff0000', 8, 'notified.v1', '\x7b2268617368223a2235343531636664353737623131356663626365623962666337336237636266393264383064353065323639613932376537366234663464623433646231373633222c22706f736974696f6e223a3133382c226174223a313736373233333832303030302c226576656e74223a7b226e6f74696365223a2266666666303030302d372d66666666303030302d656e646564227d7d', 138);
INSERT INTO public.stored_events VALUES ('engine', 17, 'engine-stopped.v1', '\x7b2268617368223a2233626363353264393336393663386530373435363766363663393331653765356262633831316264303366306636373364343539613266663137616636353031222c22706f736974696f6e223a3133392c226174223a313736373233333838303030302c226576656e74223a7b7d7d', 139);
INSERT INTO public.stored_events VALUES ('engine', 18, 'engine-started.v1', '\x7b2268617368223a2236613530346334353661316530333461383363386430313933656462373864386436323066333932626266336162386633393934613336333165373232616561222c22706f736974696f6e223a3134302c226174223a313739383934303836323535302c226576656e74223a7b2273746f7265223a223537303765222c22726f6f6d223a7b226361706163697479223a342e302c226d61785f636f6e63757272656e74223a362c226d656d6f72795f666c6f6f72223a3236383433353435362c22726573657276655f61667465725f6d73223a3330303030307d2c226b696e6473223a5b226167656e74222c22636f6d6d616e64222c2266756e6374696f6e222c22726576696577225d2c226f757461676573223a5b5d2c2272656c65617365223a22302e322e30227d7d', 140);
INSERT INTO public.stored_events VALUES ('dddd0000', 8, 'erasing.v1', '\x7b2268617368223a2264313865343962383137373831366661616133613663633264313666333035643061633566373334313232396365386631323439633533373731353637353034222c22706f736974696f6e223a3134312c226174223a313739383934303836323630302c226576656e74223a7b22766961223a22707974686f6e222c226279223a226c6f63616c227d7d', 141);
INSERT INTO public.stored_events VALUES ('engine', 19, 'erasing.v1', '\x7b2268617368223a2263316162656562646664643935666335373261633638633039663135383937373866306633326136633165626235666539363632653337616633343634646233222c22706f736974696f6e223a3134322c226174223a313739383934303836323631322c226576656e74223a7b22766961223a22707974686f6e222c226279223a226c6f63616c227d7d', 142);
INSERT INTO public.stored_events VALUES ('engine', 20, 'erased.v1', '\x7b2268617368223a2238303833373561613964343866663332306461306533333362656636316362663037666133653438353832613137633733323832333831313435303030373235222c22706f736974696f6e223a3134332c226174223a313739383934303836323632312c226576656e74223a7b7d7d', 143);
INSERT INTO public.stored_events VALUES ('dddd0000', 9, 'erased.v1', '\x7b2268617368223a2238343937336131363033633265613261373639316331343365326662636364363865313862623530633339386433663536383363363939666132366238313933222c22706f736974696f6e223a3134342c226174223a313739383934303836323634322c226576656e74223a7b7d7d', 144);
INSERT INTO public.stored_events VALUES ('engine', 21, 'engine-stopped.v1', '\x7b2268617368223a2233663936393232353336306430323833633637633130343437343466346135346331323734663739313739376636336138613533396334366337393564663165222c22706f736974696f6e223a3134352c226174223a313739383934303836323639332c226576656e74223a7b7d7d', 145);
INSERT INTO public.tally_rows VALUES (490897, 'alice', 'agent claude', 'sums', 'nodes_done', 3);
INSERT INTO public.tally_rows VALUES (490897, 'alice', 'agent claude', 'queue_ms', '360000', 1);
INSERT INTO public.tally_rows VALUES (490897, 'alice', 'agent claude', 'run_ms', '1200000', 1);
INSERT INTO public.tally_rows VALUES (490897, 'alice', 'agent claude', 'sums', 'queue_ms', 2040000);
INSERT INTO public.tally_rows VALUES (490897, 'alice', 'agent claude', 'sums', 'run_ms', 1680000);
INSERT INTO public.tally_rows VALUES (490898, 'alice', 'agent claude', 'sums', 'nodes_failed', 1);
INSERT INTO public.tally_rows VALUES (490898, 'alice', 'agent claude', 'sums', 'missions_failed', 1);
INSERT INTO public.tally_rows VALUES (490898, 'alice', 'agent claude', 'sums', 'nodes_cancelled', 1);
INSERT INTO public.tally_rows VALUES (490898, 'alice', 'agent claude', 'sums', 'missions_cancelled', 1);
INSERT INTO public.tally_rows VALUES (490898, 'alice', 'agent claude', 'queue_ms', '120000', 1);
INSERT INTO public.tally_rows VALUES (490898, 'alice', 'agent claude', 'run_ms', '660000', 1);
INSERT INTO public.tally_rows VALUES (490898, 'alice', 'agent claude', 'sums', 'queue_ms', 480000);
INSERT INTO public.tally_rows VALUES (490898, 'alice', 'agent claude', 'sums', 'run_ms', 960000);
INSERT INTO public.tally_rows VALUES (490896, 'mine-owner', 'agent mine-agent', 'sums', 'nodes_done', 2);
INSERT INTO public.tally_rows VALUES (490896, 'mine-owner', 'agent mine-agent', 'queue_ms', '120000', 1);
INSERT INTO public.tally_rows VALUES (490896, 'mine-owner', 'agent mine-agent', 'run_ms', '2300000', 1);
INSERT INTO public.tally_rows VALUES (490896, 'mine-owner', 'agent mine-agent', 'sums', 'queue_ms', 1980000);
INSERT INTO public.tally_rows VALUES (490896, 'mine-owner', 'agent mine-agent', 'sums', 'run_ms', 2520000);
INSERT INTO public.tally_rows VALUES (490897, 'mine-owner', 'agent mine-agent', 'sums', 'nodes_done', 2);
INSERT INTO public.tally_rows VALUES (490897, 'mine-owner', 'agent mine-agent', 'sums', 'missions_done', 1);
INSERT INTO public.tally_rows VALUES (490897, 'mine-owner', 'agent mine-agent', 'queue_ms', '180000', 1);
INSERT INTO public.tally_rows VALUES (490897, 'mine-owner', 'agent mine-agent', 'run_ms', '3400000', 1);
INSERT INTO public.tally_rows VALUES (490897, 'mine-owner', 'agent mine-agent', 'sums', 'queue_ms', 2640000);
INSERT INTO public.tally_rows VALUES (490897, 'mine-owner', 'agent mine-agent', 'sums', 'run_ms', 3660000);
INSERT INTO public.tally_rows VALUES (490897, 'alice', 'agent claude', 'queue_ms', '60000', 1);
INSERT INTO public.tally_rows VALUES (490897, 'alice', 'agent claude', 'run_ms', '60000', 1);
INSERT INTO public.tally_rows VALUES (490896, 'theirs-owner', 'command ./theirs.sh', 'sums', 'nodes_done', 1);
INSERT INTO public.tally_rows VALUES (490896, 'theirs-owner', 'command ./theirs.sh', 'sums', 'missions_done', 1);
INSERT INTO public.tally_rows VALUES (490896, 'theirs-owner', 'command ./theirs.sh', 'queue_ms', '60000', 1);
INSERT INTO public.tally_rows VALUES (490896, 'theirs-owner', 'command ./theirs.sh', 'run_ms', '300000', 1);
INSERT INTO public.tally_rows VALUES (490896, 'theirs-owner', 'command ./theirs.sh', 'sums', 'queue_ms', 60000);
INSERT INTO public.tally_rows VALUES (490896, 'theirs-owner', 'command ./theirs.sh', 'sums', 'run_ms', 300000);
INSERT INTO public.tally_rows VALUES (490897, 'mine-owner', 'agent mine-agent', 'queue_ms', '2500000', 1);
INSERT INTO public.tally_rows VALUES (490897, 'mine-owner', 'agent mine-agent', 'run_ms', '240000', 1);
INSERT INTO public.tally_rows VALUES (490898, 'alice', 'agent claude', 'sums', 'nodes_done', 1);
INSERT INTO public.tally_rows VALUES (490898, 'alice', 'agent claude', 'sums', 'missions_done', 1);
INSERT INTO public.tally_rows VALUES (490898, 'alice', 'agent claude', 'queue_ms', '360000', 1);
INSERT INTO public.tally_rows VALUES (490898, 'alice', 'agent claude', 'run_ms', '300000', 1);
INSERT INTO public.tally_rows VALUES (490897, 'alice', 'agent claude', 'sums', 'missions_done', 1);
INSERT INTO public.tally_rows VALUES (490897, 'alice', 'agent claude', 'queue_ms', '1600000', 1);
INSERT INTO public.tally_rows VALUES (490897, 'alice', 'agent claude', 'run_ms', '420000', 1);
INSERT INTO public.tally_rows VALUES (490896, 'mine-owner', 'agent mine-agent', 'queue_ms', '1900000', 1);
INSERT INTO public.tally_rows VALUES (490896, 'mine-owner', 'agent mine-agent', 'run_ms', '240000', 1);
INSERT INTO public.tally_rows VALUES (490897, 'alice', 'review', 'sums', 'attempts', 4);
INSERT INTO public.tally_rows VALUES (490897, 'alice', 'review', 'load', 'spared', -1200000);
INSERT INTO public.tally_rows VALUES (490897, 'alice', 'review', 'outcomes', 'unconfirmed', 1);
INSERT INTO public.tally_rows VALUES (490897, 'alice', 'agent claude', 'sums', 'attempts', 6);
INSERT INTO public.tally_rows VALUES (490897, 'alice', 'agent claude', 'load', 'spared', -2160000);
INSERT INTO public.tally_rows VALUES (490897, 'alice', 'agent claude', 'outcomes', 'provider', 2);
INSERT INTO public.tally_rows VALUES (490898, 'alice', 'agent claude', 'sums', 'attempts', 3);
INSERT INTO public.tally_rows VALUES (490898, 'alice', 'agent claude', 'load', 'spared', -720000);
INSERT INTO public.tally_rows VALUES (490898, 'alice', 'agent claude', 'outcomes', 'submitted', 1);
INSERT INTO public.tally_rows VALUES (490896, 'mine-owner', 'agent mine-agent', 'sums', 'attempts', 9);
INSERT INTO public.tally_rows VALUES (490896, 'mine-owner', 'agent mine-agent', 'sums', 'input_tokens', 1000);
INSERT INTO public.tally_rows VALUES (490896, 'mine-owner', 'agent mine-agent', 'sums', 'output_tokens', 200);
INSERT INTO public.tally_rows VALUES (490896, 'mine-owner', 'agent mine-agent', 'sums', 'cost', 250000000);
INSERT INTO public.tally_rows VALUES (490896, 'mine-owner', 'agent mine-agent', 'sums', 'with_input_tokens', 1);
INSERT INTO public.tally_rows VALUES (490896, 'mine-owner', 'agent mine-agent', 'sums', 'with_output_tokens', 1);
INSERT INTO public.tally_rows VALUES (490896, 'mine-owner', 'agent mine-agent', 'sums', 'with_cost', 1);
INSERT INTO public.tally_rows VALUES (490896, 'mine-owner', 'agent mine-agent', 'load', 'spared', -5760000);
INSERT INTO public.tally_rows VALUES (490896, 'mine-owner', 'agent mine-agent', 'outcomes', 'gave-up', 1);
INSERT INTO public.tally_rows VALUES (490897, 'alice', 'review', 'outcomes', 'decomposed', 1);
INSERT INTO public.tally_rows VALUES (490896, 'mine-owner', 'review', 'sums', 'attempts', 3);
INSERT INTO public.tally_rows VALUES (490896, 'mine-owner', 'review', 'load', 'cores', 4);
INSERT INTO public.tally_rows VALUES (490896, 'mine-owner', 'review', 'load', 'spared', 13200000);
INSERT INTO public.tally_rows VALUES (490896, 'mine-owner', 'review', 'outcomes', 'submitted', 2);
INSERT INTO public.tally_rows VALUES (490896, 'mine-owner', 'agent mine-agent', 'outcomes', 'provider', 1);
INSERT INTO public.tally_rows VALUES (490896, 'mine-owner', 'agent mine-agent', 'outcomes', 'submitted', 3);
INSERT INTO public.tally_rows VALUES (490897, 'mine-owner', 'review', 'sums', 'attempts', 1);
INSERT INTO public.tally_rows VALUES (490897, 'mine-owner', 'review', 'load', 'cores', -4);
INSERT INTO public.tally_rows VALUES (490897, 'mine-owner', 'review', 'load', 'spared', -720000);
INSERT INTO public.tally_rows VALUES (490897, 'mine-owner', 'review', 'outcomes', 'submitted', 2);
INSERT INTO public.tally_rows VALUES (490896, 'mine-owner', 'agent mine-agent', 'outcomes', 'asked', 1);
INSERT INTO public.tally_rows VALUES (490896, 'mine-owner', 'agent mine-agent', 'outcomes', 'decomposed', 2);
INSERT INTO public.tally_rows VALUES (490897, 'alice', 'agent claude', 'outcomes', 'submitted', 4);
INSERT INTO public.tally_rows VALUES (490896, 'mine-owner', 'agent mine-agent', 'outcomes', 'hung', 1);
INSERT INTO public.tally_rows VALUES (490897, 'mine-owner', 'agent mine-agent', 'sums', 'attempts', 1);
INSERT INTO public.tally_rows VALUES (490897, 'mine-owner', 'agent mine-agent', 'load', 'spared', -240000);
INSERT INTO public.tally_rows VALUES (490897, 'mine-owner', 'agent mine-agent', 'outcomes', 'submitted', 1);
INSERT INTO public.tally_rows VALUES (490897, 'alice', 'review', 'outcomes', 'submitted', 2);
INSERT INTO public.tally_rows VALUES (490898, 'alice', 'agent claude', 'outcomes', 'vanished', 1);
INSERT INTO public.tally_rows VALUES (490896, 'theirs-owner', 'command ./theirs.sh', 'sums', 'attempts', 1);
INSERT INTO public.tally_rows VALUES (490896, 'theirs-owner', 'command ./theirs.sh', 'load', 'spared', -1200000);
INSERT INTO public.tally_rows VALUES (490896, 'theirs-owner', 'command ./theirs.sh', 'outcomes', 'submitted', 1);
INSERT INTO public.tally_rows VALUES (490898, 'alice', 'agent claude', 'outcomes', 'restart', 1);
INSERT INTO public.tally_rows VALUES (490897, 'alice', 'agent codex', 'sums', 'attempts', 1);
INSERT INTO public.tally_rows VALUES (490897, 'alice', 'agent codex', 'load', 'spared', -720000);
INSERT INTO public.tally_rows VALUES (490897, 'alice', 'agent codex', 'outcomes', 'asked', 1);
INSERT INTO public.tally_rows VALUES (490898, 'alice', 'command echo "$GREETING"', 'sums', 'attempts', 1);
INSERT INTO public.tally_rows VALUES (490898, 'alice', 'command echo "$GREETING"', 'load', 'spared', -720000);
INSERT INTO public.tally_rows VALUES (490898, 'alice', 'command echo "$GREETING"', 'outcomes', 'paused', 1);
INSERT INTO public.tally_rows VALUES (490896, 'mine-owner', 'agent mine-agent', 'waits', 'unit', 120000);
INSERT INTO public.tally_rows VALUES (490896, 'mine-owner', 'agent mine-agent', 'waits', 'stopping', 60000);
ALTER TABLE ONLY public.attempt_rows
    ADD CONSTRAINT attempt_rows_pkey PRIMARY KEY (node, number);
ALTER TABLE ONLY public.mission_rows
    ADD CONSTRAINT mission_rows_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.mission_schema
    ADD CONSTRAINT mission_schema_pkc PRIMARY KEY (version_num);
ALTER TABLE ONLY public.node_rows
    ADD CONSTRAINT node_rows_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.projection_positions
    ADD CONSTRAINT projection_positions_pkey PRIMARY KEY (name);
ALTER TABLE ONLY public.stored_events
    ADD CONSTRAINT stored_events_originator_id_originator_version_key UNIQUE (originator_id, originator_version);
ALTER TABLE ONLY public.stored_events
    ADD CONSTRAINT stored_events_pkey PRIMARY KEY (notification_id);
ALTER TABLE ONLY public.tally_rows
    ADD CONSTRAINT tally_rows_pkey PRIMARY KEY (hour, owner, worker, kind, name);
CREATE INDEX attempts_by_time ON public.attempt_rows USING btree (to_timestamp(((dispatched_at)::double precision / (1000)::double precision)));
CREATE INDEX missions_by_age ON public.mission_rows USING btree (first_position);
CREATE INDEX missions_by_request ON public.mission_rows USING btree (request_key);
CREATE INDEX missions_by_settled ON public.mission_rows USING btree (settled, "position");
CREATE INDEX missions_by_time ON public.mission_rows USING btree (to_timestamp(((created_at)::double precision / (1000)::double precision)));
CREATE INDEX nodes_by_mission ON public.node_rows USING btree (mission);
CREATE INDEX nodes_by_time ON public.node_rows USING btree (to_timestamp(((created_at)::double precision / (1000)::double precision)));
CREATE INDEX setbacks_by_time ON public.attempt_rows USING btree (ended_at) WHERE (outcome <> ALL (ARRAY['submitted'::text, 'decomposed'::text, 'asked'::text, 'paused'::text]));
CREATE TRIGGER append_only BEFORE DELETE OR TRUNCATE ON public.stored_events FOR EACH STATEMENT EXECUTE FUNCTION public.refuse_log_change();
ALTER TABLE public.stored_events ENABLE ALWAYS TRIGGER append_only;
CREATE TRIGGER attempt_rows_deleted BEFORE DELETE OR TRUNCATE ON public.attempt_rows FOR EACH STATEMENT EXECUTE FUNCTION public.mark_rows_deleted();
CREATE TRIGGER mission_rows_deleted BEFORE DELETE OR TRUNCATE ON public.mission_rows FOR EACH STATEMENT EXECUTE FUNCTION public.mark_rows_deleted();
CREATE TRIGGER node_rows_deleted BEFORE DELETE OR TRUNCATE ON public.node_rows FOR EACH STATEMENT EXECUTE FUNCTION public.mark_rows_deleted();
CREATE TRIGGER only_erasure BEFORE UPDATE ON public.stored_events FOR EACH ROW EXECUTE FUNCTION public.allow_only_erasure();
ALTER TABLE public.stored_events ENABLE ALWAYS TRIGGER only_erasure;
CREATE TRIGGER tally_rows_deleted BEFORE DELETE OR TRUNCATE ON public.tally_rows FOR EACH STATEMENT EXECUTE FUNCTION public.mark_rows_deleted();
