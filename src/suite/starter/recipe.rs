//! What to build and measure, and the text of a suite that does so.

use std::path::Path;

use indexmap::{IndexMap, IndexSet};
use journal::MicrobenchTool;
use toml::Value;

use super::project::text;
use crate::public_names::Named;
use crate::quoting::word;

/// For the output of tools that have no customary folder.
pub const BUILD_FOLDER: &str = "build-bench";
/// The folder hides itself from git. Otherwise `compare` would take what `run` built for part of the working tree.
pub const MAKE_BUILD_FOLDER: &str = "mkdir -p build-bench && echo '*' > build-bench/.gitignore";

const SUGGESTIONS: &str = r#"# matrix = { rows = [1000, 100000] }  # one benchmark for each value of {rows}
# setup = "./make-data {rows}"
# expect.contains = "ok"  # so that a fast wrong answer fails
# metrics.rate = { regex = 'rows/s: (\S+)', unit = "rows/s", better = "higher" }"#;

#[derive(Default)]
pub struct Recipe {
    /// A line each.
    pub build: Vec<String>,
    pub build_env: IndexMap<&'static str, String>,
    /// Whether the build's tools track their own inputs.
    pub is_incremental: bool,
    pub artifacts: Vec<String>,
    pub inputs: Vec<String>,
    pub entries: Vec<Entry>,
    pub notes: Vec<String>,
}

/// One `[[benchmark]]`.
#[derive(Default)]
pub struct Entry {
    pub name: String,
    pub command: String,
    pub harness: Option<MicrobenchTool>,
    pub results: Option<String>,
    pub cleanup: Option<String>,
    pub cwd: Option<String>,
    pub env: IndexMap<&'static str, String>,
    pub comment: Option<&'static str>,
    /// Whether the program's arguments are a guess, so that it may well complain of them.
    pub is_guess: bool,
}

impl Entry {
    pub fn task(name: &str, command: &str) -> Self {
        Self { name: name.into(), command: command.into(), ..Self::default() }
    }

    pub fn start_up(command: &str) -> Self {
        Self { is_guess: true, ..Self::task("start-up", command) }
    }

    pub fn of_tool(harness: MicrobenchTool, name: &str, command: &str) -> Self {
        Self { harness: Some(harness), ..Self::task(name, command) }
    }

    pub fn within(self, folder: &Path) -> Self {
        Self { cwd: Some(text(folder)).filter(|folder| folder != "."), ..self }
    }

    /// For a results file among the sources, where git would list it.
    pub fn with_passing_file(self, name: &str) -> Self {
        Self { results: Some(name.into()), cleanup: Some(format!("rm -f {name}")), ..self }
    }

    fn lines(&self) -> Vec<String> {
        let placeholder = "Replace this with the work whose speed you care about.";
        let comment = if self.harness.is_some() { self.comment } else { Some(placeholder) };
        let mut lines = vec![String::new()];
        lines.extend(comment.map(|comment| format!("# {comment}")));
        lines.push("[[benchmark]]".into());
        let keys = [
            ("name", Some(self.name.as_str())),
            ("harness", self.harness.map(Named::name)),
            ("cwd", self.cwd.as_deref()),
            ("command", Some(&self.command)),
            ("results", self.results.as_deref()),
            ("cleanup", self.cleanup.as_deref()),
        ];
        lines.extend(keys.into_iter().filter_map(|(key, value)| Some(setting(key, value?))));
        lines.extend(variables(&self.env));
        if self.is_guess {
            lines.push(
                "expect.exit_code = [0, 1, 2]  # remove this once the command has its real arguments".into(),
            );
        }
        if self.harness.is_none() {
            lines.push(SUGGESTIONS.into());
        }
        lines
    }
}

impl Recipe {
    pub fn of(entry: Entry) -> Self {
        Self { entries: vec![entry], ..Self::default() }
    }

    pub fn noting(note: String) -> Self {
        Self { notes: vec![note], ..Self::default() }
    }

    pub fn built_by(self, lines: &[&str]) -> Self {
        Self { build: lines.iter().map(|&line| line.into()).collect(), ..self }
    }

    pub fn making(self, artifact: &str) -> Self {
        Self { artifacts: vec![artifact.into()], ..self }
    }

    pub fn build_within(&mut self, folder: &Path, command: String) {
        self.build.push(if text(folder) == "." {
            command
        } else {
            format!("(cd {} && {command})", word(folder))
        });
    }

    /// Of a recipe that measures nothing, only the notes count.
    pub fn absorb(&mut self, other: Self) {
        self.notes.extend(other.notes);
        if other.entries.is_empty() {
            return;
        }
        if !other.build.is_empty() {
            self.is_incremental = other.is_incremental && (self.is_incremental || self.build.is_empty());
        }
        self.build.extend(other.build);
        self.build_env.extend(other.build_env);
        self.artifacts.extend(other.artifacts);
        self.inputs.extend(other.inputs);
        for entry in other.entries {
            let numbered = (2..=self.entries.len() + 1).map(|number| format!("{} {number}", entry.name));
            let mut names = [entry.name.clone()].into_iter().chain(numbered);
            let name = names.find(|name| self.entries.iter().all(|earlier| earlier.name != *name));
            self.entries.push(Entry { name: name.unwrap_or_default(), ..entry });
        }
    }

    pub fn suite(&self, name: &str) -> String {
        let mut lines = vec![setting("name", name)];
        if self.entries.iter().any(|entry| entry.harness.is_some()) {
            lines.push("deadline = \"2h\"  # the whole run, build included".into());
            lines.push(
                "threshold = \"10%\"  # a rebuild alone can move a microbenchmark by a few percent".into(),
            );
        } else {
            lines.push("deadline = \"30m\"  # the whole run, build included".into());
        }
        if !self.inputs.is_empty() {
            lines.push(format!("inputs = {}  # not in git, so each side gets a copy", list(&self.inputs)));
        }
        if !self.build.is_empty() {
            let script = self.build.iter().map(String::as_str).collect::<IndexSet<_>>();
            let script = Vec::from_iter(script).join("\n") + if self.build.len() > 1 { "\n" } else { "" };
            lines.extend([String::new(), "[build]".into(), setting("command", &script)]);
            lines.extend(variables(&self.build_env));
            lines.extend(
                self.is_incremental
                    .then(|| "incremental = true  # a side may build on its last build".into()),
            );
        }
        if !self.artifacts.is_empty() {
            lines.push(format!("artifacts = {}  # must not change while measuring", list(&self.artifacts)));
        }
        lines.extend(self.entries.iter().flat_map(Entry::lines));
        lines.join("\n") + "\n"
    }
}

fn setting(key: &str, value: &str) -> String {
    format!("{key} = {}", Value::from(value))
}

fn list(items: &[String]) -> Value {
    Vec::from_iter(items.iter().cloned().collect::<IndexSet<_>>()).into()
}

fn variables(env: &IndexMap<&str, String>) -> Vec<String> {
    env.iter().map(|(name, value)| setting(&format!("env.{name}"), value)).collect()
}
