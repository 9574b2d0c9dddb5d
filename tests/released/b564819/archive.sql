BEGIN TRANSACTION;
CREATE TABLE adoptions (project TEXT NOT NULL, repository TEXT NOT NULL,
            by_project TEXT NOT NULL, by_repository TEXT NOT NULL, PRIMARY KEY (project, repository));
INSERT INTO "adoptions" VALUES('/srv/kiln-old','','@ROOT@/project','de8e5392aa72f9821f66777e8b7a861a37f55d2a example.org/studio/kiln');
CREATE TABLE aliases (identity BLOB PRIMARY KEY, turn INTEGER) WITHOUT ROWID;
INSERT INTO "aliases" VALUES(X'33391647134ACE61EC480201294422DD',NULL);
INSERT INTO "aliases" VALUES(X'5316D4F28518E45A319E449FA44FEA63',NULL);
INSERT INTO "aliases" VALUES(X'A4FCE3E0FF72042E7C03A5F4C38E1887',NULL);
INSERT INTO "aliases" VALUES(X'B67CDE6E20B33F09A55A58D3F3D2AF9A',NULL);
INSERT INTO "aliases" VALUES(X'B16B759E2BEA68A0320D24854600DDA4',7);
INSERT INTO "aliases" VALUES(X'ACB80075B8B91AE98D7BC843D621311E',8);
INSERT INTO "aliases" VALUES(X'F1CBAF12180F94F1E42A1CB5B1CFACA2',32);
INSERT INTO "aliases" VALUES(X'4C2754FF416FBD2587DB28A2864F8040',33);
INSERT INTO "aliases" VALUES(X'586B12E06B8CEAAFEB64F4C44CCD3837',34);
INSERT INTO "aliases" VALUES(X'76B727E2814EBBE331382C1AAE46CEE5',35);
CREATE TABLE archive (id TEXT NOT NULL, forgettings INTEGER NOT NULL, corrected INTEGER NOT NULL DEFAULT 0);
INSERT INTO "archive" VALUES('a4bae10b8280439e',28329402,0);
CREATE TABLE batches (last_turn INTEGER PRIMARY KEY, mark TEXT NOT NULL);
INSERT INTO "batches" VALUES(0,'a4bae10b8280439e');
INSERT INTO "batches" VALUES(6,'1d6f0d59d96f48ac');
INSERT INTO "batches" VALUES(8,'a2a747f3a835600f');
INSERT INTO "batches" VALUES(35,'c9c28f1f84d5aa6f');
INSERT INTO "batches" VALUES(37,'46591ca85f0f04d2');
INSERT INTO "batches" VALUES(38,'063193009dad748c');
CREATE TABLE excluded_worktrees (cwd TEXT PRIMARY KEY, project TEXT NOT NULL, repository TEXT NOT NULL);
CREATE TABLE "places" (id INTEGER PRIMARY KEY, cwd TEXT NOT NULL, branch TEXT NOT NULL,
            project TEXT NOT NULL, repository TEXT NOT NULL);
INSERT INTO "places" VALUES(1,'/srv/kiln-old','main','/srv/kiln-old','');
INSERT INTO "places" VALUES(2,'/srv/shop','main','/srv/shop','example.org/studio/shop');
INSERT INTO "places" VALUES(3,'@ROOT@/project','main','@ROOT@/project','de8e5392aa72f9821f66777e8b7a861a37f55d2a example.org/studio/kiln');
CREATE TABLE sessions (
            id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, agent TEXT NOT NULL,
            next_ordinal INTEGER NOT NULL DEFAULT 0, title TEXT, title_rank INTEGER NOT NULL DEFAULT 0,
            forgotten INTEGER NOT NULL DEFAULT 0, parent TEXT NOT NULL DEFAULT '');
INSERT INTO "sessions" VALUES(1,'old','claude-code',4,NULL,99,0,'');
INSERT INTO "sessions" VALUES(2,'gone','claude-code',2,NULL,99,1,'');
INSERT INTO "sessions" VALUES(3,'codex-shop','codex',2,NULL,0,0,'');
INSERT INTO "sessions" VALUES(4,'s0','claude-code',14,'Cold kiln',3,0,'');
INSERT INTO "sessions" VALUES(5,'s0-agent-a1','claude-code',2,NULL,0,0,'s0');
INSERT INTO "sessions" VALUES(6,'s1','claude-code',3,NULL,0,0,'');
INSERT INTO "sessions" VALUES(7,'s2','claude-code',3,NULL,0,0,'');
INSERT INTO "sessions" VALUES(8,'s3','claude-code',1,NULL,0,0,'');
INSERT INTO "sessions" VALUES(9,'codex-t1','codex',4,NULL,0,0,'');
INSERT INTO "sessions" VALUES(10,'s4','claude-code',2,NULL,0,0,'');
INSERT INTO "sessions" VALUES(11,'s5','claude-code',1,NULL,0,0,'');
CREATE TABLE sources (
            path BLOB PRIMARY KEY, size INTEGER NOT NULL, mtime INTEGER NOT NULL, offset INTEGER NOT NULL,
            digest INTEGER NOT NULL, state TEXT NOT NULL, skipped TEXT NOT NULL, readers INTEGER NOT NULL DEFAULT 0);
INSERT INTO "sources" VALUES(CAST('@ROOT@/claude/projects/-srv-app/old.jsonl' AS BLOB),1096,1798904645941517236,0,0,'{}','{}',1);
INSERT INTO "sources" VALUES(CAST('@ROOT@/claude/projects/-srv-app/gone.jsonl' AS BLOB),511,1798904645941768457,0,0,'{}','{}',1);
INSERT INTO "sources" VALUES(CAST('@ROOT@/claude/projects/-srv-app/s0.jsonl' AS BLOB),10246,1798904649085419775,10246,232345366,'{"format": "claude-code", "session": "s0", "time": 1797757214000, "cwd": "@ROOT@/project", "branch": "main", "uuid": "bba9d34b-9eb5-544f-9c87-9f50f16ddb59", "calls": {"toolu_2": ["Bash", false, false], "toolu_4": ["Edit", false, false], "toolu_6": ["Bash", false, false], "toolu_8": ["Bash", false, false], "toolu_10": ["Bash", false, false], "toolu_12": ["Bash", false, false]}}','{}',1);
INSERT INTO "sources" VALUES(CAST('@ROOT@/claude/projects/-srv-app/s0/subagents/agent-a1.jsonl' AS BLOB),610,1798904649085756517,610,2226798117,'{"format": "claude-code", "session": "s0", "time": 1797843602000, "cwd": "@ROOT@/project", "branch": "main", "uuid": "eefd94e3-5fab-507d-91ba-8b5453b22f6b"}','{}',1);
INSERT INTO "sources" VALUES(CAST('@ROOT@/claude/projects/-srv-app/s1.jsonl' AS BLOB),800,1798904649086015513,800,2155243081,'{"format": "claude-code", "session": "s1", "time": 1797930003000, "cwd": "@ROOT@/project", "branch": "main", "uuid": "d61543e4-4fc8-54c1-be88-e3642d120898"}','{}',1);
INSERT INTO "sources" VALUES(CAST('@ROOT@/claude/projects/-srv-app/s2.jsonl' AS BLOB),779,1798904649086268979,779,4115316129,'{"format": "claude-code", "session": "s2", "time": 1798016403000, "cwd": "@ROOT@/project", "branch": "main", "uuid": "64b5e779-e659-5207-8018-d766dd1b4210"}','{}',1);
INSERT INTO "sources" VALUES(CAST('@ROOT@/claude/projects/-srv-app/s3.jsonl' AS BLOB),248,1798904649086389545,248,926808221,'{"format": "claude-code", "session": "s3", "time": 1798102801000, "cwd": "@ROOT@/project", "branch": "main", "uuid": "9bbd93de-015e-5cea-81d3-8c13cdf7cb24"}','{}',1);
INSERT INTO "sources" VALUES(CAST('@ROOT@/codex/sessions/rollout-2026-03-01T09-00-00-t1.jsonl' AS BLOB),1254,1798904649086836203,1254,1264871034,'{"format": "codex", "thread": "t1", "part": "", "time": 1798106408000, "early": false, "cwd": "@ROOT@/project", "branch": "main", "parent": "", "replays": "", "task": "t1", "repeats": {"a534eb6fff081edbcb04e1bb1c22b265": 1, "091953baa2dd2915f17dfd894c628a9b": 1, "b0257621b4879e24e4202726566251da": 1, "9f9e6d9a983b1e5c79151d3e4a380985": 1}, "over": false, "moment": 1798106408000, "in_moment": {"9f9e6d9a983b1e5c79151d3e4a380985": 1}, "calls": {"call_4": ["shell", false, false]}}','{}',1);
INSERT INTO "sources" VALUES(CAST('@ROOT@/claude/projects/-srv-app/s4.jsonl' AS BLOB),522,1798904652162965790,522,2382118594,'{"format": "claude-code", "session": "s4", "time": 1798275602000, "cwd": "@ROOT@/project", "branch": "main", "uuid": "17938c94-ad12-55d2-a988-a3074e7caf4a"}','{}',1);
INSERT INTO "sources" VALUES(CAST('@ROOT@/claude/projects/-srv-app/s5.jsonl' AS BLOB),258,1798904653460488991,258,671658745,'{"format": "claude-code", "session": "s5", "time": 1798362001000, "cwd": "@ROOT@/project", "branch": "main", "uuid": "9692afb8-ca73-5b38-95d9-820f04f5b715"}','{}',1);
CREATE TABLE synced (path BLOB PRIMARY KEY, stamp TEXT NOT NULL, contents TEXT NOT NULL);
INSERT INTO "synced" VALUES(CAST('@ROOT@/sync/hippo-679c114fa90e3c7c/turns-07892761a7c626d8-0.jsonl' AS BLOB),'4d56ca758e6c4690','');
INSERT INTO "synced" VALUES(CAST('@ROOT@/sync/hippo-d8d63a2716ad6a50/turns-c67494705c0be6a8-0.jsonl' AS BLOB),'1e8b1585afb73326','6b704e248b6fe714');
INSERT INTO "synced" VALUES(CAST('@ROOT@/sync/hippo-d8d63a2716ad6a50/turns-9deaee59f659e241-0.jsonl' AS BLOB),'922bdd75dda0ff7f','nothing');
CREATE TABLE texts (turn INTEGER PRIMARY KEY REFERENCES turns, body NOT NULL);
INSERT INTO "texts" VALUES(1,'Why does the thermocouple drift?');
INSERT INTO "texts" VALUES(2,'Its tip has oxidised.');
INSERT INTO "texts" VALUES(4,'Noted.');
INSERT INTO "texts" VALUES(7,'How are the mugs priced?');
INSERT INTO "texts" VALUES(8,'By weight, plus the glaze.');
INSERT INTO "texts" VALUES(9,'Why is the kiln cold?');
INSERT INTO "texts" VALUES(10,'The relay was stuck open.');
INSERT INTO "texts" VALUES(11,'kiln status
Run step 2');
INSERT INTO "texts" VALUES(12,'Error: the relay is stuck open');
INSERT INTO "texts" VALUES(13,'false
@ROOT@/project/kiln/door.py
old
new');
INSERT INTO "texts" VALUES(14,'The file has been updated.');
INSERT INTO "texts" VALUES(15,'kiln status
Run step 6');
INSERT INTO "texts" VALUES(16,'relay closed');
INSERT INTO "texts" VALUES(17,'kiln log
Run step 8');
INSERT INTO "texts" VALUES(18,X'28B52FFD646413950400524F1D15B027CB0170DA5ED681D8C83674180532CDBA245D0987A230040A84511C4581819170401486235BB66CD9B265CB962D5BB66CD9B265CB962D5BB66CD9B265CB962D5BB66CD9B265CB962D5BB66CD9B265CB962D5BB66CD9B265CB962D5B16A030108E82511C141407711488C30011114050180E0180C8A811E0EF7F07E0E7112804BF42703F050000FC406D20550144F77FB3');
INSERT INTO "texts" VALUES(19,'git commit -am "Drop the vents"
Run step 10');
INSERT INTO "texts" VALUES(20,'[main 7293fe2] Drop the vents');
INSERT INTO "texts" VALUES(21,'kiln vent
Run step 12');
INSERT INTO "texts" VALUES(22,'Error: no such command');
INSERT INTO "texts" VALUES(23,'Find the relay''s part number.');
INSERT INTO "texts" VALUES(24,'It is R-40.');
INSERT INTO "texts" VALUES(25,'run the linter before you commit');
INSERT INTO "texts" VALUES(26,'From today the glaze firing holds for 35 minutes.');
INSERT INTO "texts" VALUES(27,'always answer me in British English');
INSERT INTO "texts" VALUES(28,'you forgot the linter again');
INSERT INTO "texts" VALUES(29,'Sorry.');
INSERT INTO "texts" VALUES(30,'never force-push to main');
INSERT INTO "texts" VALUES(31,'label each test tile');
INSERT INTO "texts" VALUES(32,'List the shelves.');
INSERT INTO "texts" VALUES(33,'ls shelves');
INSERT INTO "texts" VALUES(34,'top
bottom');
INSERT INTO "texts" VALUES(35,'There are two.');
INSERT INTO "texts" VALUES(36,'The top shelf takes 15 kg now.');
INSERT INTO "texts" VALUES(37,'Cones are ordered every 6 weeks now.');
INSERT INTO "texts" VALUES(38,'The slip rests for 3 days now.');
CREATE TABLE turns (
            id INTEGER PRIMARY KEY AUTOINCREMENT, session INTEGER NOT NULL REFERENCES sessions,
            ordinal INTEGER NOT NULL, identity BLOB NOT NULL UNIQUE, role TEXT NOT NULL, time INTEGER NOT NULL,
            place INTEGER NOT NULL REFERENCES places, tool TEXT, call_id TEXT, is_error INTEGER NOT NULL,
            own INTEGER NOT NULL, spoken INTEGER NOT NULL, length INTEGER NOT NULL, position NUMERIC NOT NULL DEFAULT 0, machine TEXT, UNIQUE (session, ordinal));
INSERT INTO "turns" VALUES(1,1,0,X'59A7F7D0D376528A5B06E3084E171710','user',1793610001000,1,NULL,NULL,0,0,1,32,0,NULL);
INSERT INTO "turns" VALUES(2,1,1,X'7FED9A21269B949280D0C8E95A39308B','assistant',1793610002000,1,NULL,NULL,0,0,1,21,1,NULL);
INSERT INTO "turns" VALUES(4,1,3,X'B50CB380A493335DEB394A935700D298','assistant',1793610004000,1,NULL,NULL,0,0,1,6,3,NULL);
INSERT INTO "turns" VALUES(7,3,0,X'08CB0CC25F4CE447890417D93278DF64','user',1793782804000,2,NULL,NULL,0,0,1,24,0,'hippo-679c114fa90e3c7c');
INSERT INTO "turns" VALUES(8,3,1,X'21A9DACC55ED6EE1FB83C44C80781C72','assistant',1793782807000,2,NULL,NULL,0,0,1,26,1,'hippo-679c114fa90e3c7c');
INSERT INTO "turns" VALUES(9,4,0,X'F252BA0C94AD841543E5609174EE5F23','user',1797757201000,3,NULL,NULL,0,0,1,21,0,NULL);
INSERT INTO "turns" VALUES(10,4,1,X'E14921857E8B20DCAF5C066B493F30E3','assistant',1797757202000,3,NULL,NULL,0,0,1,25,1,NULL);
INSERT INTO "turns" VALUES(11,4,2,X'DC38A97F6CA003E3AFCB42EF266798CB','tool_call',1797757203000,3,'Bash','toolu_2',0,0,0,22,2,NULL);
INSERT INTO "turns" VALUES(12,4,3,X'0526818599F1A2D660DF031019895860','tool_result',1797757204000,3,'Bash','toolu_2',1,0,0,30,3,NULL);
INSERT INTO "turns" VALUES(13,4,4,X'C25F1387EF8C2E1F12CB8AC4C0B1EEEF','tool_call',1797757205000,3,'Edit','toolu_4',0,0,0,54,4,NULL);
INSERT INTO "turns" VALUES(14,4,5,X'AC5FA9D2C075851968E418C988C6152F','tool_result',1797757206000,3,'Edit','toolu_4',0,0,0,26,5,NULL);
INSERT INTO "turns" VALUES(15,4,6,X'61A6374C59DEDAAACCE59DCFBE045CB6','tool_call',1797757207000,3,'Bash','toolu_6',0,0,0,22,6,NULL);
INSERT INTO "turns" VALUES(16,4,7,X'9E27E183F390EA6C6318E6D739772AD5','tool_result',1797757208000,3,'Bash','toolu_6',0,0,0,12,7,NULL);
INSERT INTO "turns" VALUES(17,4,8,X'C3ABD1DFCE492FDEDC2365007460EA08','tool_call',1797757209000,3,'Bash','toolu_8',0,0,0,19,8,NULL);
INSERT INTO "turns" VALUES(18,4,9,X'FA7B77980372A40EEFC50D4F3287B6DA','tool_result',1797757210000,3,'Bash','toolu_8',0,0,0,5220,9,NULL);
INSERT INTO "turns" VALUES(19,4,10,X'202BD621929671AE11454268E0C0C94F','tool_call',1797757211000,3,'Bash','toolu_10',0,0,0,43,10,NULL);
INSERT INTO "turns" VALUES(20,4,11,X'66176E0B77CB2ABAA8721AA6B2EBC4B5','tool_result',1797757212000,3,'Bash','toolu_10',0,0,0,29,11,NULL);
INSERT INTO "turns" VALUES(21,4,12,X'6499E0CC3B1AF5D748F6C43F85088FFC','tool_call',1797757213000,3,'Bash','toolu_12',0,0,0,21,12,NULL);
INSERT INTO "turns" VALUES(22,4,13,X'8160CBF29F46FE7BBCA9498C3ED8AB92','tool_result',1797757214000,3,'Bash','toolu_12',1,0,0,22,13,NULL);
INSERT INTO "turns" VALUES(23,5,0,X'47EBE5E4B0D43739E213079DA7598423','user',1797843601000,3,NULL,NULL,0,0,1,29,0,NULL);
INSERT INTO "turns" VALUES(24,5,1,X'7599210B6069655868ECE75368482D30','assistant',1797843602000,3,NULL,NULL,0,0,1,11,1,NULL);
INSERT INTO "turns" VALUES(25,6,0,X'AC719600BB549358F40650B5710C41BB','user',1797930001000,3,NULL,NULL,0,0,1,32,0,NULL);
INSERT INTO "turns" VALUES(26,6,1,X'B1B9C0BF1F92E7D6F545D9DD3291E7E9','user',1797930002000,3,NULL,NULL,0,0,1,49,1,NULL);
INSERT INTO "turns" VALUES(27,6,2,X'19A2A9A2654C7104E47CDCBDA203F150','user',1797930003000,3,NULL,NULL,0,0,1,35,2,NULL);
INSERT INTO "turns" VALUES(28,7,0,X'B8C7B2C9F1C9B9241F4C71B2820B5B30','user',1798016401000,3,NULL,NULL,0,0,1,27,0,NULL);
INSERT INTO "turns" VALUES(29,7,1,X'AF446B1BC1826B1D25FA45CEB2A0A5F4','assistant',1798016402000,3,NULL,NULL,0,0,1,6,1,NULL);
INSERT INTO "turns" VALUES(30,7,2,X'82752600DBCD998D1E5E723AE7C08256','user',1798016403000,3,NULL,NULL,0,0,1,24,2,NULL);
INSERT INTO "turns" VALUES(31,8,0,X'FE9D5CCCF85663C644835FC04754D61D','user',1798102801000,3,NULL,NULL,0,0,1,20,0,NULL);
INSERT INTO "turns" VALUES(32,9,0,X'A392F41588BB4A6540113CA4B3367387','user',1798106403000,3,NULL,NULL,0,0,1,17,0,NULL);
INSERT INTO "turns" VALUES(33,9,1,X'087F44A5329EABF144A05441DF17AC32','tool_call',1798106405000,3,'shell','call_4',0,0,0,10,1,NULL);
INSERT INTO "turns" VALUES(34,9,2,X'9DBF4ADE7A85720304D9A665A9111705','tool_result',1798106406000,3,'shell','call_4',0,0,0,10,2,NULL);
INSERT INTO "turns" VALUES(35,9,3,X'46EC1035BB75A7FA2E72709C2C6F033D','assistant',1798106408000,3,NULL,NULL,0,0,1,14,3,NULL);
INSERT INTO "turns" VALUES(36,10,0,X'1AFE645234ADB289D05DB3EF551FE171','user',1798275601000,3,NULL,NULL,0,0,1,30,0,NULL);
INSERT INTO "turns" VALUES(37,10,1,X'D67ADAD55ECD2C9C8FF3FE560EF19CA1','user',1798275602000,3,NULL,NULL,0,0,1,36,1,NULL);
INSERT INTO "turns" VALUES(38,11,0,X'7C48DE041132F463A110B4A2D1489121','user',1798362001000,3,NULL,NULL,0,0,1,30,0,NULL);
CREATE INDEX turns_in_order ON turns (session, position);
CREATE INDEX spoken_turns ON turns (session, position, place, role, time) WHERE spoken;
CREATE INDEX aliases_of_turn ON aliases (turn);
CREATE INDEX places_by_cwd ON places (cwd);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('turns',38);
COMMIT;
PRAGMA application_id = 1212764240;
PRAGMA user_version = 5;
