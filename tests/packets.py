"""packets.py SHARED PACKETS [REPORT]

Validates a folder of packets against SHARED/result-packet-v2.schema.json. With the report in SHARED that
they were made from, it also checks that none of its raw values, statistics or caveats is lost.
"""

import json
import sys
from pathlib import Path

import jsonschema
import yaml

shared, folder = Path(sys.argv[1]), Path(sys.argv[2])
schema = json.loads((shared / "result-packet-v2.schema.json").read_text())
validator = jsonschema.Draft202012Validator(schema, format_checker=jsonschema.FormatChecker())
# YAML 1.2 has no type for times.
yaml.SafeLoader.add_constructor("tag:yaml.org,2002:timestamp", yaml.SafeLoader.construct_scalar)
*iterations, summary = packets = [yaml.safe_load(path.read_text()) for path in sorted(folder.iterdir())]
assert len(iterations) == 3
for packet in packets:
    validator.validate(packet)

for name in sys.argv[3:]:
    report = yaml.safe_load((shared / name).read_text())
    for before, after in zip(report["iterations"], iterations, strict=True):
        assert all(before[part] == after[part] for part in ("raw_measurements", "scored_values"))
        assert all(caveat in after["outputs"]["caveats"] for caveat in before["caveats"])
    statistics = report.get("summary_statistics") or report["summary"]["statistics"]
    assert statistics.items() <= summary["outputs"]["summary_statistics"].items()
    caveats = report.get("harness_caveats") or report["summary"]["caveats"]
    assert all(caveat in summary["outputs"]["caveats"] for caveat in caveats)
print(f"{len(packets)} packets in {folder.name} are valid")
