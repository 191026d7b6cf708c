-- Text from users and servers is BYTEA, since PostgreSQL's TEXT refuses NUL and invalid UTF-8.
-- It is indexed by hash, since PostgreSQL limits the size of an index entry.
-- Times are microseconds since 1970; durations are nanoseconds.

CREATE TABLE settings (
    id     BYTEA PRIMARY KEY,
    kind   TEXT NOT NULL,
    server BYTEA NOT NULL,
    name   BYTEA NOT NULL,
    value  BYTEA NOT NULL
);

-- One row, which moves with every change to settings.
CREATE TABLE settings_revision (revision BIGINT NOT NULL);
INSERT INTO settings_revision VALUES (0);

CREATE TABLE grants (
    id         BYTEA PRIMARY KEY,
    token_id   BYTEA NOT NULL,
    name       BYTEA NOT NULL,
    scope      BYTEA NOT NULL,
    profile    BYTEA NOT NULL,
    issued_at  BIGINT NOT NULL,
    expires_at BIGINT NOT NULL
);

CREATE TABLE credentials (
    id     BYTEA NOT NULL,
    key_id BYTEA NOT NULL,
    sealed BYTEA NOT NULL,
    PRIMARY KEY (id, key_id)
);

CREATE TABLE catalogs (
    id       BYTEA PRIMARY KEY,
    digest   BYTEA NOT NULL,
    server   BYTEA NOT NULL,
    identity BYTEA NOT NULL,
    body     BYTEA NOT NULL
);

CREATE TABLE changes (
    id           SERIAL_KEY,
    at           BIGINT NOT NULL,
    tool         BYTEA NOT NULL,
    server       BYTEA NOT NULL,
    type         BYTEA NOT NULL,
    digest       BYTEA NOT NULL,
    breaking     BOOLEAN NOT NULL,
    broken_calls BIGINT NOT NULL,
    summary      BYTEA NOT NULL,
    diff         BYTEA NOT NULL
);

-- Calls that are running or have only just ended. It has no index, so that recording is cheap.
CREATE TABLE recent_calls (
    id            SERIAL_KEY,
    owner         BIGINT NOT NULL,
    started_at    BIGINT NOT NULL,
    tool_key      BIGINT NOT NULL,
    caller_key    BIGINT NOT NULL,
    status        TEXT NOT NULL DEFAULT 'running',
    duration      BIGINT NOT NULL DEFAULT 0,
    tool          BYTEA NOT NULL,
    server        BYTEA NOT NULL,
    kind          BYTEA NOT NULL,
    category      BYTEA NOT NULL,
    caller        BYTEA NOT NULL,
    arguments_cut BOOLEAN NOT NULL,
    result_cut    BOOLEAN NOT NULL DEFAULT FALSE,
    error         BYTEA,
    arguments     BYTEA,
    result        BYTEA
);

-- Ended calls move here, in the transaction that adds them to usage. The columns are those of recent_calls.
CREATE TABLE archived_calls (
    id            INTEGER_KEY,
    owner         BIGINT NOT NULL,
    started_at    BIGINT NOT NULL,
    tool_key      BIGINT NOT NULL,
    caller_key    BIGINT NOT NULL,
    status        TEXT NOT NULL,
    duration      BIGINT NOT NULL,
    tool          BYTEA NOT NULL,
    server        BYTEA NOT NULL,
    kind          BYTEA NOT NULL,
    category      BYTEA NOT NULL,
    caller        BYTEA NOT NULL,
    arguments_cut BOOLEAN NOT NULL,
    result_cut    BOOLEAN NOT NULL,
    error         BYTEA,
    arguments     BYTEA,
    result        BYTEA
);
CREATE INDEX calls_by_time   ON archived_calls (started_at, id, tool_key);
CREATE INDEX calls_by_tool   ON archived_calls (tool_key, started_at, id, caller_key);
CREATE INDEX calls_by_caller ON archived_calls (caller_key, started_at, id, tool_key);
CREATE INDEX calls_not_ok    ON archived_calls (status, started_at, id, caller_key, tool_key) WHERE status <> 'ok';

-- One row, which is also the lock on archived_calls and usage. Calls that started before horizon are pruned.
CREATE TABLE archive (stored BIGINT NOT NULL, horizon BIGINT NOT NULL);
INSERT INTO archive VALUES (0, 0);

-- What one caller did in one bucket of time. tally.go has the format of tallies.
CREATE TABLE usage (
    span       BIGINT NOT NULL,
    start      BIGINT NOT NULL,
    caller_key BIGINT NOT NULL,
    first_call BIGINT NOT NULL,
    last_call  BIGINT NOT NULL,
    calls      BIGINT NOT NULL,
    failures   BIGINT NOT NULL,
    caller     BYTEA NOT NULL,
    tallies    BYTEA NOT NULL,
    PRIMARY KEY (span, start, caller_key)
);
