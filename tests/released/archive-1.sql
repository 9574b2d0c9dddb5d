-- An archive as schema 1 was released. Never edit it: every later hippo must open it.
PRAGMA journal_mode = WAL;
PRAGMA application_id = 1212764240;
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE aliases (identity BLOB PRIMARY KEY, turn INTEGER) WITHOUT ROWID;
INSERT INTO "aliases" VALUES(X'4EB8D0F7E38B1DE7818D0DA79F2A4F33',5);
INSERT INTO "aliases" VALUES(X'B1B9C0BF1F92E7D6F545D9DD3291E7E9',NULL);
CREATE TABLE archive (id TEXT NOT NULL, forgettings INTEGER NOT NULL);
INSERT INTO "archive" VALUES('fed508c79e183422',1);
CREATE TABLE places (
            id INTEGER PRIMARY KEY, cwd TEXT NOT NULL, branch TEXT NOT NULL, project TEXT NOT NULL,
            UNIQUE (cwd, branch, project));
INSERT INTO "places" VALUES(1,'/srv/kiln','main','/srv/kiln');
CREATE TABLE sessions (
            id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, agent TEXT NOT NULL,
            next_ordinal INTEGER NOT NULL DEFAULT 0, title TEXT, title_rank INTEGER NOT NULL DEFAULT 0,
            forgotten INTEGER NOT NULL DEFAULT 0);
INSERT INTO "sessions" VALUES(1,'s1','claude-code',4,NULL,99,0);
INSERT INTO "sessions" VALUES(2,'codex-t1','codex',1,NULL,0,0);
CREATE TABLE sources (
            path BLOB PRIMARY KEY, size INTEGER NOT NULL, mtime INTEGER NOT NULL, offset INTEGER NOT NULL,
            digest INTEGER NOT NULL, state TEXT NOT NULL, skipped TEXT NOT NULL);
CREATE TABLE texts (turn INTEGER PRIMARY KEY REFERENCES turns, body NOT NULL);
INSERT INTO "texts" VALUES(1,'Why is the kiln cold?');
INSERT INTO "texts" VALUES(3,'kiln status');
INSERT INTO "texts" VALUES(4,X'28B52FFD6426019500005872656C6179206F70656E0A0100185C152F790ED29A');
INSERT INTO "texts" VALUES(5,'Replace the relay');
CREATE TABLE turns (
            id INTEGER PRIMARY KEY AUTOINCREMENT, session INTEGER NOT NULL REFERENCES sessions,
            ordinal INTEGER NOT NULL, identity BLOB NOT NULL UNIQUE, role TEXT NOT NULL, time INTEGER NOT NULL,
            place INTEGER NOT NULL REFERENCES places, tool TEXT, call_id TEXT, is_error INTEGER NOT NULL,
            own INTEGER NOT NULL, spoken INTEGER NOT NULL, length INTEGER NOT NULL, UNIQUE (session, ordinal));
INSERT INTO "turns" VALUES(1,1,0,X'AC719600BB549358F40650B5710C41BB','user',1772355601000,1,NULL,NULL,0,0,1,21);
INSERT INTO "turns" VALUES(3,1,2,X'19A2A9A2654C7104E47CDCBDA203F150','tool_call',1772355603000,1,'Bash','toolu_2',0,0,0,11);
INSERT INTO "turns" VALUES(4,1,3,X'E6D574ABAF12CAE81FA5AA30ADAA0824','tool_result',1772355604000,1,'Bash','toolu_2',0,0,0,550);
INSERT INTO "turns" VALUES(5,2,0,X'2652D43BB9D598909AD755489CDCE450','user',1772355603000,1,NULL,NULL,0,0,1,17);
CREATE INDEX spoken_turns ON turns (session, ordinal, place, role, time) WHERE spoken;
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('turns',5);
COMMIT;
