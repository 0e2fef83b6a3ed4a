//! Cargo packages and workspaces, with Criterion, Divan or `#[bench]`.

use std::path::{Path, PathBuf};
use std::process::Command;

use indexmap::{IndexMap, IndexSet};
use journal::MicrobenchTool::{self, Criterion, Divan, Libtest};
use serde::Deserialize;

use super::project::{Project, captures, pattern, relative, text};
use super::recipe::{Entry, Recipe};
use crate::quoting::word;
use crate::words;

#[derive(Deserialize, Default)]
struct Metadata {
    packages: Vec<Package>,
    #[serde(default)]
    workspace_default_members: Vec<String>,
    workspace_root: PathBuf,
}

#[derive(Deserialize)]
struct Package {
    id: String,
    name: String,
    manifest_path: PathBuf,
    targets: Vec<Target>,
    dependencies: Vec<Dependency>,
}

#[derive(Deserialize)]
struct Dependency {
    name: String,
    req: String,
}

#[derive(Deserialize)]
struct Target {
    name: String,
    kind: Vec<String>,
    src_path: PathBuf,
    #[serde(default, rename = "required-features")]
    features: Vec<String>,
}

impl Target {
    fn is(&self, kind: &str) -> bool {
        self.kind.iter().any(|own| own == kind)
    }

    fn selector(&self) -> String {
        let kind = ["bench", "bin"].into_iter().find(|kind| self.is(kind));
        kind.map_or("--lib".into(), |kind| format!("--{kind} {}", word(&self.name)))
    }
}

fn metadata(folder: &Path) -> Result<Metadata, String> {
    let output = Command::new("cargo")
        .args(["metadata", "--no-deps", "--offline", "--format-version=1"])
        .current_dir(folder)
        .output()
        .map_err(|error| error.to_string())?;
    serde_json::from_slice(&output.stdout).map_err(|_| words::last_lines(&output.stderr, 5))
}

/// A library often ignores its lock file. Without it, each side would choose its own versions.
fn lock_file(project: &Project, metadata: &Metadata) -> Vec<String> {
    project.untracked([relative(&project.folder, &metadata.workspace_root.join("Cargo.lock"))])
}

pub fn benchmarks(project: &Project) -> Recipe {
    let mut recipe = Recipe { is_incremental: true, ..Recipe::default() };
    // Benchmarks are often a package apart from the workspace, so that their dependencies are too.
    let mut folders: Vec<&Path> =
        project.files(r"(?:^|/)Cargo\.toml$").into_iter().filter_map(Path::parent).collect();
    folders.retain(|folder| {
        text(folder) == "."
            || project.has(folder.join("benches"))
            || project.read(folder.join("Cargo.toml")).contains("[[bench]]")
    });
    folders.sort_by_key(|folder| folder.iter().count());
    let mut seen = IndexSet::new();
    for folder in folders {
        if seen.contains(&project.folder.join(folder).join("Cargo.toml")) {
            continue;
        }
        match metadata(&project.folder.join(folder)) {
            Ok(metadata) => {
                recipe.inputs.extend(lock_file(project, &metadata));
                let is_one_of_many = metadata.packages.len() > 1 || text(folder) != ".";
                for package in metadata.packages {
                    if package.manifest_path.starts_with(&project.folder)
                        && seen.insert(package.manifest_path.clone())
                    {
                        add_package(project, folder, &package, is_one_of_many, &mut recipe);
                    }
                }
            }
            Err(problem) => recipe
                .notes
                .push(format!("Cargo could not list the benchmarks in {}: {problem}", text(folder))),
        }
    }
    // This lets a stable compiler accept `#[bench]`. Cargo would build again if it differed between commands.
    if recipe.entries.iter().any(|entry| entry.harness == Some(Libtest))
        && !with_bench_attribute(project).is_empty()
    {
        recipe.build_env = IndexMap::from([("RUSTC_BOOTSTRAP", "1".into())]);
        for entry in &mut recipe.entries {
            entry.env.clone_from(&recipe.build_env);
        }
    }
    recipe
}

fn with_bench_attribute(project: &Project) -> Vec<&Path> {
    project.files_with(r"\.rs$", r"(?m)^\s*#\[bench\]")
}

fn add_package(
    project: &Project,
    folder: &Path,
    package: &Package,
    is_one_of_many: bool,
    recipe: &mut Recipe,
) {
    let mut found = Vec::new();
    let mut features = IndexSet::new();
    let mut has_all = true;
    for target in &package.targets {
        if let Some((tool, needed)) = harness(project, package, target) {
            features.extend(target.features.iter().cloned().chain(needed));
            found.push((target, tool));
        } else if target.is("bench") {
            has_all = false;
            let name = &target.name;
            recipe
                .notes
                .push(format!("The bench {name} is left out: it does not use Criterion, Divan or #[bench]."));
        }
    }
    // With the same package and features in each command, none of them builds again.
    let mut cargo = vec!["cargo bench".to_owned()];
    cargo.extend(is_one_of_many.then(|| format!("-p {}", word(&package.name))));
    cargo.extend(
        (!features.is_empty()).then(|| format!("--features {}", word(Vec::from_iter(features).join(",")))),
    );
    let cargo = cargo.join(" ");

    // A pattern also builds a commit from before one of them was added.
    let to_build = |(target, _): &(&Target, _)| {
        if has_all && target.is("bench") { "--bench '*'".into() } else { target.selector() }
    };
    let selectors: IndexSet<String> = found.iter().map(to_build).collect();
    if !selectors.is_empty() {
        recipe.build_within(folder, format!("{cargo} --no-run {}", Vec::from_iter(selectors).join(" ")));
    }
    for (target, tool) in found {
        let name =
            if is_one_of_many { format!("{}/{}", package.name, target.name) } else { target.name.clone() };
        let command = format!("{cargo} {}{}", target.selector(), arguments(tool, package));
        recipe.entries.push(Entry::of_tool(tool, &name, &command).within(folder));
    }
}

/// The tool that a target's source uses, and the features without which it has no benchmarks.
fn harness(project: &Project, package: &Package, target: &Target) -> Option<(MicrobenchTool, Vec<String>)> {
    if ["test", "example", "custom-build"].iter().any(|kind| target.is(kind)) {
        return None;
    }
    let root = project.read(&target.src_path);
    let uses = |source: &str, wanted: &str| pattern(&format!(r"(?m)^[^/\n]*(?:{wanted})")).is_match(source);
    // The root enables `#[bench]`, perhaps under a condition: `#![cfg_attr(feature = "nightly", feature(test))]`.
    if let Some(condition) = captures(&root, r"(?m)^#!\[([^\]]*)\bfeature\([^)]*\btest\b").pop() {
        let has_benchmarks = target.is("bench") || {
            let folder = target.src_path.parent()?.strip_prefix(&project.folder).ok()?;
            with_bench_attribute(project).iter().any(|file| file.starts_with(folder))
        };
        if has_benchmarks && !uses(&root, "criterion_main!|divan::main") {
            return Some((Libtest, captures(&condition, r#"feature *= *"([^"]+)""#)));
        }
    }
    let depends_on = |name: &str| package.dependencies.iter().any(|one| one.name.contains(name));
    let tools = [
        (Criterion, "criterion", r"criterion_main!|Criterion::default"),
        (Divan, "divan", r"divan::main|Divan::"),
        (Libtest, "bencher", r"benchmark_main!"),
    ];
    let mut tools = tools.into_iter().filter(|_| target.is("bench"));
    tools.find(|(_, name, sign)| depends_on(name) && uses(&root, sign)).map(|(tool, ..)| (tool, Vec::new()))
}

/// Short measuring times. libtest has no such setting.
fn arguments(tool: MicrobenchTool, package: &Package) -> &'static str {
    let is_old = |one: &Dependency| one.name == "criterion" && pattern(r"^\D*0\.[1-4]\b").is_match(&one.req);
    match tool {
        // Before 0.5, it takes whole seconds.
        Criterion if package.dependencies.iter().any(is_old) => {
            " -- --noplot --warm-up-time 1 --measurement-time 1 --sample-size 10 --nresamples 2000"
        }
        Criterion => {
            " -- --noplot --warm-up-time 0.05 --measurement-time 0.1 --sample-size 10 --nresamples 2000"
        }
        Divan => " -- --min-time 0.05 --max-time 0.1",
        _ => "",
    }
}

pub fn placeholder(project: &Project) -> Recipe {
    let metadata = metadata(&project.folder).unwrap_or_default();
    let packages =
        metadata.packages.iter().filter(|one| metadata.workspace_default_members.contains(&one.id));
    let mut targets = packages.flat_map(|package| &package.targets);
    // With its own target folder, the program is where the suite says, whatever Cargo is set to.
    let recipe = match targets.find(|target| target.is("bin") && target.features.is_empty()) {
        Some(target) => {
            let path = Path::new("target/release").join(&target.name);
            Recipe::of(Entry::start_up(&format!("{} --help", word(&path))))
                .built_by(&["cargo build --release --target-dir target"])
                .making(&path.to_string_lossy())
        }
        None => Recipe::of(Entry::task("tests", "cargo test --release --quiet --tests --target-dir target"))
            .built_by(&["cargo test --release --no-run --target-dir target"]),
    };
    Recipe { is_incremental: true, inputs: lock_file(project, &metadata), ..recipe }
}
