"""Gives each file in a folder to `counter`, and prints a line of JSON for each."""

import hashlib
import json
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import errandry

client = errandry.Client(patience_seconds=600)
folder = Path(sys.argv[1])


def submit(path: Path) -> errandry.Task:
    key = hashlib.sha256(bytes(path) + b"\0" + path.read_bytes()).hexdigest()
    return client.submit("counter", files=path, key=key, labels=folder.name)


paths = sorted(path for path in folder.iterdir() if path.is_file())
with ThreadPoolExecutor(8) as pool:
    tasks = list(pool.map(submit, paths))

for path, submitted in zip(paths, tasks, strict=True):
    task = client.wait(submitted)
    print(json.dumps({"file": path.name, "words": task.output, "error": task.error and task.error.message}))
