//! Go modules.

use std::path::Path;

use indexmap::{IndexMap, IndexSet};
use journal::MicrobenchTool;

use super::project::{Project, captures, relative, text};
use super::recipe::{BUILD_FOLDER, Entry, MAKE_BUILD_FOLDER, Recipe};
use crate::quoting::word;

const UNTRACKED: [&str; 3] = ["go.work", "go.work.sum", "vendor"];

/// One benchmark for each package, so that a package that a change does not reach is soon done.
pub fn benchmarks(project: &Project) -> Recipe {
    let mut recipe =
        Recipe { is_incremental: true, inputs: project.untracked(UNTRACKED), ..Recipe::default() };
    let above =
        project.folder.ancestors().any(|folder| folder.join("go.mod").exists()).then_some(Path::new(""));
    let mut modules: IndexMap<&Path, IndexSet<&Path>> = IndexMap::new();
    for file in
        project.files_with(r"_test\.go$", r"(?m)^func Benchmark(?:[^\p{Ll}(]\w*)?\(\w+ \*testing\.B\)")
    {
        let is_hidden = file.iter().any(|part| part.as_encoded_bytes().starts_with(b"_"));
        let Some(module) = project.holder(file, &["go.mod"]).or(above).filter(|_| !is_hidden) else {
            continue;
        };
        if is_built(&project.read(file)) {
            modules.entry(module).or_default().extend(file.parent());
        } else {
            recipe.notes.push(format!("{} is left out: it needs a build tag.", file.display()));
        }
    }
    for (module, packages) in modules {
        let argument = |package: &&Path| from_here(&relative(module, package));
        let all: Vec<String> = packages.iter().map(argument).collect();
        recipe.build_within(module, format!("go test -vet=off -run '^$' {}", all.join(" ")));
        for package in &packages {
            let name = if text(package) == "." { "go".into() } else { text(package) };
            let command = format!(
                "go test -vet=off -run '^$' -bench . -benchmem -benchtime 50ms {}",
                argument(package)
            );
            recipe.entries.push(Entry::of_tool(MicrobenchTool::Go, &name, &command).within(module));
        }
    }
    recipe
}

/// Without the dot, Go would take it for an import path.
fn from_here(package: &Path) -> String {
    if text(package) == "." { ".".into() } else { word(Path::new(".").join(package)) }
}

/// Whether a file's `//go:build` line holds here without `-tags`. Parentheses are not heeded.
fn is_built(source: &str) -> bool {
    let machine = if cfg!(target_arch = "aarch64") { "arm64" } else { "amd64" };
    let holds = |term: &str| {
        let term = term.trim_matches([' ', '(', ')']);
        let tag = term.trim_start_matches(['!', '(']);
        (["linux", "unix", "gc", "cgo", machine].contains(&tag) || tag.starts_with("go1."))
            != term.starts_with('!')
    };
    captures(source, r"(?m)^//go:build (.*)")
        .iter()
        .all(|line| line.split("||").any(|all| all.split("&&").all(holds)))
}

pub fn placeholder(project: &Project) -> Recipe {
    let mut programs = project.files_with(r"^(?:cmd/[^/]+/)?[^/]+\.go$", r"(?m)^func main\(\)");
    programs.retain(|file| is_built(&project.read(file)));
    let recipe = match programs.first().and_then(|file| file.parent()) {
        Some(package) => {
            let name =
                package.file_name().map_or_else(|| project.name(), |name| name.to_string_lossy().into());
            let path = format!("{BUILD_FOLDER}/{name}");
            Recipe::of(Entry::start_up(&format!("{} --help", word(&path))))
                .built_by(&[
                    MAKE_BUILD_FOLDER,
                    &format!("go build -o {} {}", word(&path), from_here(package)),
                ])
                .making(&path)
        }
        None => {
            Recipe::of(Entry::task("tests", "go test -count=1 ./...")).built_by(&["go test -run '^$' ./..."])
        }
    };
    Recipe { is_incremental: true, inputs: project.untracked(UNTRACKED), ..recipe }
}
