//! A project for nights, whose benchmark prints its own cost.

use serde_json::Value;

use super::Sandbox;

/// The cost is multiplied by `$NOISE`, which stands for the machine. Wall time is never the cause of a verdict,
/// since the benchmark's figure is a harness's. The hook logs the alarms.
pub fn suite() -> String {
    r#"on_failure = 'echo "$RUNPROOF_RUN_ID" >>../alarms; cmp - "$RUNPROOF_REPORT" && echo >../handed'
build = { command = "cp cost out", artifacts = ["out"] }
[[benchmark]]
name = "job"
command = 'test ! -e "$RUNPROOF_STORE/../work/trap" || (cd "$RUNPROOF_STORE/../work"; ./workload trapped 0); echo "BenchmarkCost 1 $(($(cat out) * ${NOISE:-1})) ns/op"'
harness = "go"
repetitions = 3
warmups = 0
"#
    .into()
}

pub fn project() -> Sandbox {
    let sandbox = Sandbox::with_suite(&suite());
    sandbox.write(".gitignore", "out\ntrap\nhanging\nalive\n");
    sandbox.write("cost", "1000");
    sandbox
}

/// `cost` stands for the benchmark's own figure. Flags may follow the name.
pub fn series(sandbox: &Sandbox, metric: &str) -> Value {
    sandbox.json(&format!("history --metric {}", metric.replacen("cost", "BenchmarkCost", 1)))["series"]
        .take()
}

impl Sandbox {
    /// Commits a new cost.
    pub fn costs(&self, cost: &str) -> String {
        self.write("cost", cost);
        self.commit()
    }

    /// `prefix` may set variables, or change the folder.
    #[track_caller]
    pub fn night(&self, prefix: &str, flags: &str, exit: i32) -> Value {
        self.shell(&format!("{prefix} $RUNPROOF run --check-history --json {flags}")).exits(exit).json()
    }
}
