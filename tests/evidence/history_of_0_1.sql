-- Written by dagfix 0.1. Only the environment has been replaced.
BEGIN TRANSACTION;
CREATE TABLE files (
    run INTEGER NOT NULL REFERENCES runs, path TEXT NOT NULL, seconds REAL NOT NULL,
    samples TEXT NOT NULL, digests TEXT NOT NULL, details TEXT NOT NULL, PRIMARY KEY (path, run)
);
INSERT INTO "files" VALUES(1,'dags/old.py',6.29774679666676662215e-01,'[[0.7488599000000704, 0.655236547], [0.7037627790000442, 0.626778451], [0.43670135999991544, 0.3460013]]','{"dags/old.py": "b8e776530399c6c19d4cca255f7dc3c345695234502ce8ff9204b85da990ec08"}','{"failure": null, "warm": {"seconds": 0.6297746796666767, "low": 0.2109095213881541, "high": 1.048639837945199, "samples": 3}, "cpu_seconds": 0.5426720993333333, "cold_seconds": 0.3991251760000978, "variable_lookups": 1, "connection_lookups": 0, "costs": [{"kind": "import", "label": "pandas", "seconds": 0.5049469030000182, "site": {"path": "dags/old.py", "line": 7}}, {"kind": "line", "label": "time.sleep(0.1)", "seconds": 0.10199994233335019, "site": {"path": "dags/old.py", "line": 6}}], "network": [], "dags": [{"dag_id": "old", "tasks": 0, "paused_on_creation": false, "ended": null}]}');
CREATE TABLE runs (
    id INTEGER PRIMARY KEY, started TEXT NOT NULL, environment TEXT NOT NULL, floor_cpu_seconds REAL NOT NULL
);
INSERT INTO "runs" VALUES(1,'2026-12-31T07:37:53+00:00','ENVIRONMENT',2.3425709333333332579e-02);
COMMIT;
PRAGMA user_version = 1;
