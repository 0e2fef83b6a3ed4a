//! A checked worker that hands back whatever answer a test has prepared for it.

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::Sandbox;

const SUITE: &str = r#"
deadline = "60s"
[[benchmark]]
name = "w"
worker = true
command = "./answer"
warmups = 1
repetitions = 1
[worker]
profiles = ["ONE", "TWO"]
dimensions.rows = { default = 3, min = 1, max = 9000000000000000000 }
operations.put = "rows"
min_timed_share = 0
"#;

/// Fills in what only the request can tell, and runs `./tamper` in the worker's folder.
const SCRIPT: &str = r#"
folder=$(dirname "$RUNPROOF_REQUEST")
source=$(sed -n 's/.*"source_sha256": "\(.*\)".*/\1/p' "$RUNPROOF_REQUEST")
for name in warm measured; do mkdir "$folder/stores/$name"; cp history "$folder/stores/$name/"; done
sed "s/@RUN@/$RUNPROOF_RUN_ID/; s/@SOURCE@/$source/; s/\"@PID@\"/$$/" template >"$folder/worker.json"
here=$PWD; cd "$folder"; . "$here/tamper""#;

/// Three frames, of 9, 10 and 11 bytes.
fn history() -> Vec<u8> {
    let frame = |payload: &[u8]| {
        [&(payload.len() as u32).to_be_bytes(), payload, &crc32fast::hash(payload).to_be_bytes()].concat()
    };
    [frame(b"a"), frame(b"bb"), frame(b"ccc")].concat()
}

pub fn declared(name: &str, content: &[u8]) -> Value {
    json!({ "name": name, "length": content.len(), "sha256": hex::encode(Sha256::digest(content)) })
}

fn scope(frame: u64) -> Value {
    let work = |bytes| {
        json!({
            "read_attempts": 0, "read_returns": 0, "read_failures": 0, "read_bytes": 0, "read_zero_length": 0, "read_ends": 0,
            "write_attempts": 1, "write_returns": 1, "write_failures": 0, "write_bytes": bytes, "write_zero_length": 0,
            "sync_attempts": 1, "sync_successes": 1, "sync_failures": 0,
        })
    };
    json!({
        "operation": "put",
        "kind": "commit",
        "work": { "journal": work(frame), "auxiliary": work(100) },
        "file_read_bytes_per_history_byte": { "numerator": 0, "denominator": frame },
        "file_write_bytes_per_history_byte": { "numerator": frame, "denominator": frame },
    })
}

/// A good answer of one version of the protocol.
pub fn good(schema: u8) -> Value {
    let iteration = |warmup: bool| {
        let counter =
            |delta: u64| json!({ "before": 5, "after": 5 + delta, "delta": delta, "unavailable": null });
        let mut one = json!({
            "warmup": warmup, "index": 0, "directory": if warmup { "warm" } else { "measured" },
            "wall_ns": 9000, "user_ns": 2000, "system_ns": 1000,
            "operations": { "put": { "samples_ns": [3000, 1000, 2000], "count": 3, "p50_ns": 2000, "p95_ns": 3000, "p99_ns": 3000, "max_ns": 3000, "per_second": 5e5 } },
            "files": [declared("history", &history())],
            "io": {
                "rchar": counter(7), "wchar": counter(30), "syscr": counter(1), "syscw": counter(1), "read_bytes": counter(0), "cancelled_write_bytes": counter(0),
                "write_bytes": { "before": 9, "after": 8, "delta": null, "unavailable": "it decreased" },
            },
            "journal": "history",
            "ratios": { "process_read_bytes_per_journal_byte": 0.0, "process_write_bytes_per_journal_byte": null },
        });
        if schema == 3 {
            one["scopes"] = json!([scope(9), scope(10), scope(11)]);
        }
        one
    };
    let mut answer = json!({
        "schema": schema, "run_id": "@RUN@", "benchmark": if schema == 3 { "w [attributed]" } else { "w" }, "source_commit": null, "source_sha256": "@SOURCE@",
        "profile": "ONE", "seed": 42, "warmups": 1, "repetitions": 1, "pid": "@PID@", "outcome": "completed", "iterations": [iteration(true), iteration(false)],
    });
    if schema > 1 {
        answer["dimensions"] = json!({ "rows": 3 });
    }
    answer
}

impl Sandbox {
    /// `more` goes at the end of the suite, in its `[worker]` table.
    pub fn with_worker(answer: &impl ToString, tamper: &str, more: &str) -> Self {
        let sandbox = Self::with_suite(&format!("{SUITE}{more}"));
        sandbox.script("answer", SCRIPT);
        sandbox.write("history", history());
        sandbox.write("template", answer.to_string());
        sandbox.write("tamper", tamper);
        sandbox
    }
}
