//! A private folder and store for each test, and ways to run and watch runproof in it.

pub mod nights;
pub mod outcome;
mod process;
pub mod project;
pub mod terminal;
pub mod worker;

use std::fs::{self, File};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

pub use process::{Done, Running};
use serde_json::Value;
use tempfile::TempDir;

pub const RUNPROOF: &str = env!("CARGO_BIN_EXE_runproof");

fn compile(name: &str, flags: &[&str]) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR"));
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/fixtures/{name}.c"));
    // Test processes may run side by side, and none may see the file change.
    let built = folder.join(format!("{name}-{:08x}", crc32fast::hash(&fs::read(&source).unwrap())));
    if !built.exists() {
        let own = folder.join(format!("{name}.{}", std::process::id()));
        assert!(Command::new("cc").args(flags).arg("-o").arg(&own).arg(source).status().unwrap().success());
        let _ = fs::hard_link(&own, &built);
        fs::remove_file(own).unwrap();
    }
    built
}

pub static WORKLOAD: LazyLock<PathBuf> = LazyLock::new(|| compile("workload", &["-O1", "-pthread"]));
pub static SERVER: LazyLock<PathBuf> = LazyLock::new(|| compile("server", &["-O1", "-g"]));
pub static FREEZE: LazyLock<PathBuf> = LazyLock::new(|| compile("freeze", &["-shared", "-fPIC"]));

pub static CLOCK: LazyLock<PathBuf> = LazyLock::new(|| compile("clock", &["-shared", "-fPIC"]));
pub static REFUSE: LazyLock<PathBuf> = LazyLock::new(|| compile("refuse", &[]));

/// The containment levels that this machine has. With `RUNPROOF_TEST_ALL_LEVELS`, all must be there.
pub static LEVELS: LazyLock<Vec<&str>> = LazyLock::new(|| {
    let is_available = |level: &&str| {
        let tried = Sandbox::new().run(&format!("bench -r 1 --contain {level} true"));
        if tried.code != 0 {
            tried.exits(2).says("is not available");
            assert!(std::env::var_os("RUNPROOF_TEST_ALL_LEVELS").is_none(), "{}", tried.stderr);
        }
        tried.code == 0
    };
    ["subreaper", "cgroup", "namespace"].into_iter().filter(is_available).collect()
});

#[track_caller]
pub fn wait_for(what: &str, mut condition: impl FnMut() -> bool) {
    let give_up = Instant::now() + Duration::from_secs(40);
    while !condition() {
        assert!(Instant::now() < give_up, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(2));
    }
}

/// A working folder with `./workload` in it, and a store beside it.
pub struct Sandbox {
    root: TempDir,
}

impl Sandbox {
    pub fn new() -> Self {
        let sandbox = Self { root: tempfile::tempdir().unwrap() };
        fs::create_dir(sandbox.path("")).unwrap();
        symlink(&*WORKLOAD, sandbox.path("workload")).unwrap();
        sandbox
    }

    pub fn with_suite(suite: &str) -> Self {
        let sandbox = Self::new();
        sandbox.write("runproof.toml", suite);
        sandbox
    }

    pub fn outside(&self, name: &str) -> PathBuf {
        self.root.path().canonicalize().unwrap().join(name)
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.outside("work").join(name)
    }

    pub fn store(&self) -> PathBuf {
        self.outside("store")
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    pub fn script(&self, name: &str, body: &str) {
        self.write(name, format!("#!/bin/sh\n{body}\n"));
        fs::set_permissions(self.path(name), fs::Permissions::from_mode(0o755)).unwrap();
    }

    /// Empty if the file is missing.
    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_default()
    }

    /// The file's lines, with spaces between them.
    pub fn log(&self, name: &str) -> String {
        self.read(name).lines().collect::<Vec<_>>().join(" ")
    }

    pub fn remove(&self, name: &str) {
        fs::remove_file(self.path(name)).unwrap();
    }

    #[track_caller]
    pub fn wait_for_file(&self, name: &str) {
        wait_for(name, || self.path(name).exists());
    }

    /// Whether no process of `./workload` lives.
    pub fn is_deserted(&self) -> bool {
        File::open(self.path("alive")).map_or(true, |alive| alive.try_lock().is_ok())
    }

    pub fn program(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.path("")).stdin(Stdio::null()).process_group(0);
        command
            .env("RUNPROOF_STORE", self.store())
            .env("RUNPROOF", RUNPROOF)
            .env_remove("RUST_LOG")
            .env_remove("CLICOLOR_FORCE");
        command.env("GIT_CONFIG_GLOBAL", "/dev/null").env("GIT_CONFIG_NOSYSTEM", "1").env_remove("CI");
        for (name, value) in [("NAME", "test"), ("EMAIL", "test@example.invalid")] {
            command.env(format!("GIT_AUTHOR_{name}"), value).env(format!("GIT_COMMITTER_{name}"), value);
        }
        command
    }

    /// `line` is split into arguments as a shell would.
    pub fn command(&self, line: &str) -> Command {
        let mut command = self.program(RUNPROOF);
        command.args(shlex::split(line).unwrap());
        command
    }

    pub fn start(&self, line: &str) -> Running {
        Running::start(&mut self.command(line))
    }

    pub fn run(&self, line: &str) -> Done {
        self.start(line).finish()
    }

    /// The report of a command that must succeed.
    #[track_caller]
    pub fn json(&self, line: &str) -> Value {
        self.run(&format!("--json {line}")).exits(0).json()
    }

    /// Runs a script, in which `$RUNPROOF` is the binary.
    pub fn shell(&self, script: &str) -> Done {
        Running::start(self.program("sh").args(["-ec", script])).finish()
    }

    /// Commits everything, and returns the commit's id.
    pub fn commit(&self) -> String {
        let script = "test -e .git || { git init -q; git symbolic-ref HEAD refs/heads/main; }; echo /workload >.git/info/exclude; git add -A; git commit -qm change --allow-empty; git rev-parse HEAD";
        self.shell(script).exits(0).stdout.trim().into()
    }

    /// Starts a run whose `./workload trapped N` hangs, and returns once it does.
    pub fn start_trapped(&self, line: &str) -> Running {
        self.write("trap", "");
        let running = self.start(line);
        self.wait_for_file("hanging");
        self.remove("hanging");
        running
    }

    /// Kills the supervisor of a trapped run, and waits until its keepers have left too.
    pub fn crash(&self, line: &str) {
        self.start_trapped(line).kill_supervisor();
        self.remove("trap");
    }

    pub fn folder_of(&self, report: &Value) -> PathBuf {
        self.store().join("runs").join(report["run_id"].as_str().unwrap())
    }
}

/// A crashed run's cgroup outlives its store unless it is recovered.
impl Drop for Sandbox {
    fn drop(&mut self) {
        if fs::read_dir(self.store().join("live")).is_ok_and(|mut marks| marks.next().is_some()) {
            self.run("recover");
        }
    }
}

pub fn list(value: &Value) -> &Vec<Value> {
    value.as_array().unwrap_or_else(|| panic!("not a list: {value}"))
}

/// One field of each item in a list.
pub fn each(items: &Value, field: &str) -> Value {
    list(items).iter().map(|item| item.pointer(&format!("/{field}")).cloned().unwrap_or_default()).collect()
}

pub fn samples(report: &Value, result: usize) -> &Vec<Value> {
    list(&report["results"][result]["samples"])
}

pub fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or_else(|| panic!("not a number: {value}"))
}

/// The message of the first caveat with this id.
pub fn caveat<'a>(report: &'a Value, id: &str) -> Option<&'a str> {
    list(&report["caveats"])
        .iter()
        .find(|caveat| caveat["id"] == id)
        .and_then(|caveat| caveat["message"].as_str())
}

pub fn comparison<'a>(report: &'a Value, metric: &str) -> &'a Value {
    list(&report["comparisons"])
        .iter()
        .find(|one| one["metric"] == metric)
        .unwrap_or_else(|| panic!("no {metric} in {}", report["comparisons"]))
}

/// Every file beneath a folder, with its content.
pub fn contents(folder: &Path) -> Vec<(PathBuf, Vec<u8>)> {
    let files = walkdir::WalkDir::new(folder)
        .sort_by_file_name()
        .into_iter()
        .flatten()
        .filter(|entry| entry.file_type().is_file());
    files.map(|entry| (entry.path().to_owned(), fs::read(entry.path()).unwrap())).collect()
}

/// Builds `out` from the file `cost`, which the benchmark prints. Wall time never passes the threshold.
pub const COST_SUITE: &str = r#"
threshold = "400%"
build = { command = "cp cost out", artifacts = ["out"] }
[[benchmark]]
name = "job"
command = "cat out"
repetitions = 8
metrics.cost = { regex = '(\d+)', better = "lower", gate = true }
"#;
