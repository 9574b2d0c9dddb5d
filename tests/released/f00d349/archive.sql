BEGIN TRANSACTION;
CREATE TABLE aliases (identity BLOB PRIMARY KEY, turn INTEGER) WITHOUT ROWID;
CREATE TABLE archive (id TEXT NOT NULL, forgettings INTEGER NOT NULL);
INSERT INTO "archive" VALUES('d421c6c493f749d0',0);
CREATE TABLE places (
            id INTEGER PRIMARY KEY, cwd TEXT NOT NULL, branch TEXT NOT NULL, project TEXT NOT NULL,
            UNIQUE (cwd, branch, project));
INSERT INTO "places" VALUES(1,'@ROOT@/project','main','@ROOT@/project');
CREATE TABLE sessions (
            id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, agent TEXT NOT NULL,
            next_ordinal INTEGER NOT NULL DEFAULT 0, title TEXT, title_rank INTEGER NOT NULL DEFAULT 0,
            forgotten INTEGER NOT NULL DEFAULT 0);
INSERT INTO "sessions" VALUES(1,'s0','claude-code',4,NULL,0,0);
INSERT INTO "sessions" VALUES(2,'s1','claude-code',1,NULL,0,0);
INSERT INTO "sessions" VALUES(3,'s2','claude-code',1,NULL,0,0);
CREATE TABLE sources (
            path BLOB PRIMARY KEY, size INTEGER NOT NULL, mtime INTEGER NOT NULL, offset INTEGER NOT NULL,
            digest INTEGER NOT NULL, state TEXT NOT NULL, skipped TEXT NOT NULL);
CREATE TABLE texts (turn INTEGER PRIMARY KEY REFERENCES turns, body NOT NULL);
INSERT INTO "texts" VALUES(1,'Why is the kiln cold?');
INSERT INTO "texts" VALUES(2,'The relay was stuck open.');
INSERT INTO "texts" VALUES(3,'kiln status');
INSERT INTO "texts" VALUES(4,'relay open');
INSERT INTO "texts" VALUES(5,'From today the glaze firing holds for 35 minutes.');
INSERT INTO "texts" VALUES(6,'The kiln log keeps 2,500 entries now.');
CREATE TABLE turns (
            id INTEGER PRIMARY KEY AUTOINCREMENT, session INTEGER NOT NULL REFERENCES sessions,
            ordinal INTEGER NOT NULL, identity BLOB NOT NULL UNIQUE, role TEXT NOT NULL, time INTEGER NOT NULL,
            place INTEGER NOT NULL REFERENCES places, tool TEXT, call_id TEXT, is_error INTEGER NOT NULL,
            own INTEGER NOT NULL, spoken INTEGER NOT NULL, length INTEGER NOT NULL, UNIQUE (session, ordinal));
INSERT INTO "turns" VALUES(1,1,0,X'F252BA0C94AD841543E5609174EE5F23','user',1772355601000,1,NULL,NULL,0,0,1,21);
INSERT INTO "turns" VALUES(2,1,1,X'E14921857E8B20DCAF5C066B493F30E3','assistant',1772355602000,1,NULL,NULL,0,0,1,25);
INSERT INTO "turns" VALUES(3,1,2,X'DC38A97F6CA003E3AFCB42EF266798CB','tool_call',1772355603000,1,'Bash','toolu_2',0,0,0,11);
INSERT INTO "turns" VALUES(4,1,3,X'0526818599F1A2D660DF031019895860','tool_result',1772355604000,1,'Bash','toolu_2',0,0,0,10);
INSERT INTO "turns" VALUES(5,2,0,X'AC719600BB549358F40650B5710C41BB','user',1798189550674,1,NULL,NULL,0,0,1,49);
INSERT INTO "turns" VALUES(6,3,0,X'B8C7B2C9F1C9B9241F4C71B2820B5B30','user',1798189551477,1,NULL,NULL,0,0,1,37);
CREATE INDEX spoken_turns ON turns (session, ordinal, place, role, time) WHERE spoken;
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('turns',6);
COMMIT;
PRAGMA application_id = 1212764240;
PRAGMA user_version = 1;
