//! A repository with two revisions, whose benchmark prints its own cost.

use serde_json::Value;

use super::{Done, Sandbox, each};

/// Wall time never passes the threshold, and a tenfold cost does.
pub const JOB_SUITE: &str = r#"
[[benchmark]]
name = "job"
command = "sh job.sh"
metrics.cost = { regex = '^(\d+)$', better = "lower", gate = true }
"#;

impl Sandbox {
    /// Commits the files, with `$OUT` in them standing for a folder outside, whose `bin` is on the path. `top` goes
    /// at the top of the suite.
    pub fn project(top: &str, files: &[(&str, &str)]) -> Self {
        let sandbox = Self::new();
        std::fs::create_dir_all(sandbox.outside("out/bin")).unwrap();
        sandbox.change(
            &[&[("runproof.toml", format!("threshold = '400%'\n{top}\n{JOB_SUITE}").as_str())], files]
                .concat(),
        );
        sandbox
    }

    pub fn change(&self, files: &[(&str, &str)]) {
        for (name, text) in files {
            let text = text
                .replace("$OUT", self.outside("out").to_str().unwrap())
                .replace("$TREE", self.outside("work").to_str().unwrap());
            match text.strip_prefix("#!/bin/sh\n") {
                Some(body) => self.script(name, body),
                None => self.write(name, text),
            }
        }
        self.commit();
    }

    /// Compares the last commit with the one before. `prefix` may set variables, or wrap runproof.
    pub fn gate(&self, prefix: &str, flags: &str) -> Done {
        let out = self.outside("out");
        self.shell(&format!(
            "OUT={}; TREE=$PWD; PATH=$OUT/bin:$PATH; {prefix} $RUNPROOF compare HEAD~1 --json {flags}",
            out.display()
        ))
    }
}

impl Done {
    /// Asserts that the gate is undecided for just this kind of reason.
    #[track_caller]
    pub fn is_undecided(&self, id: &str) -> &Self {
        let gate = self.exits(6).json()["gate"].take();
        let ids = each(&gate["reasons"], "id");
        assert!(
            gate["outcome"] == "undecided" && ids[0] == id && super::list(&ids).iter().all(|one| one == id),
            "{gate}"
        );
        self
    }

    /// The method by which the gate has passed.
    #[track_caller]
    pub fn passes_by(&self) -> Value {
        let mut report = self.exits(0).json();
        assert!(
            report["gate"]["outcome"] == "passed" && report["gate"]["bound"].is_number(),
            "{}",
            report["gate"]
        );
        report["comparisons"][0]["method"].take()
    }
}
