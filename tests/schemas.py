"""Holds the example suites, and each report in a store, against the published schemas: schemas.py STORE"""

import json
import sys
import tomllib
from pathlib import Path

import jsonschema

ROOT = Path(__file__).parent.parent
suites = [tomllib.loads(file.read_text()) for file in ROOT.glob("examples/*/runproof.toml")]
files = [*Path(sys.argv[1]).glob("runs/*/report.json"), ROOT / "journal/tests/format-1/report.json"]
for name, documents in (("suite", suites), ("report", [json.loads(file.read_text()) for file in files])):
    assert len(documents) > 1
    for document in documents:
        jsonschema.validate(document, json.loads((ROOT / f"docs/schemas/{name}.json").read_text()))
    print(f"{len(documents)} of {name} fit their schema.")
