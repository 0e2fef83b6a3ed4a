//! CMake projects, with Google Benchmark.
//!
//! Only CMake knows which programs a project's functions and loops declare. So a copy of the project is configured,
//! and CMake's file API says which of them are built from the benchmarks' sources.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use indexmap::{IndexMap, IndexSet};
use journal::MicrobenchTool;
use serde_json::Value;

use super::project::{Project, captures, pattern, relative, text};
use super::recipe::{BUILD_FOLDER, Entry, MAKE_BUILD_FOLDER, Recipe};
use crate::files::{self, FileError};
use crate::git::{self, GitError};
use crate::quoting::word;
use crate::words;

const LISTS: &str = "CMakeLists.txt";
/// Lines of progress would push a parallel build's error out of the lines that a failure shows.
const SETTINGS: &str = "-DCMAKE_BUILD_TYPE=Release -DCMAKE_RULE_MESSAGES=OFF";

#[derive(Debug, thiserror::Error)]
enum SearchError {
    #[error(transparent)]
    Git(#[from] GitError),
    #[error(transparent)]
    File(#[from] FileError),
    #[error("cmake: {0}")]
    Io(#[from] std::io::Error),
    #[error("`{command}` failed:\n{output}")]
    Configure { command: String, output: String },
    #[error("CMake builds no program from them, even with its options for benchmarks and tests")]
    NoProgram,
    #[error("there is no {LISTS}; add a [build] and a benchmark with harness = \"google-benchmark\"")]
    NoLists,
}

/// The path of each program, by its target's name.
type Programs = IndexMap<String, String>;

fn configure(source: &Path, options: &[String]) -> String {
    let words = [format!("cmake -S {} -B {BUILD_FOLDER} {SETTINGS}", word(text(source)))];
    [&words, options].concat().join(" ")
}

fn build<'a>(targets: impl IntoIterator<Item = &'a String>) -> String {
    let targets: Vec<String> = targets.into_iter().map(word).collect();
    format!("cmake --build {BUILD_FOLDER} --parallel $(nproc) --target {}", targets.join(" "))
}

pub fn benchmarks(project: &Project) -> Recipe {
    let sources =
        project.files_with(r"\.(?:cc|cpp|cxx|c\+\+|C|cu)$", r"benchmark::State\b|\bBENCHMARK_MAIN\b");
    let Some(first) = sources.first() else { return Recipe::default() };
    let (configure, programs) = match search(project, &sources) {
        Ok(found) => found,
        Err(problem) => {
            return Recipe::noting(format!("The benchmarks in {} are left out: {problem}", first.display()));
        }
    };
    let entry = |(name, path): (&String, &String)| {
        // A file, since a benchmark may print. A bare number of seconds suits every version.
        let results = format!("{BUILD_FOLDER}/{name}.json");
        let program = word(if path.contains('/') { path.clone() } else { format!("./{path}") });
        let command = format!("{program} --benchmark_min_time=0.05 --benchmark_out={}", word(&results));
        Entry { results: Some(results), ..Entry::of_tool(MicrobenchTool::GoogleBenchmark, name, &command) }
    };
    Recipe {
        build: vec![MAKE_BUILD_FOLDER.into(), configure, build(programs.keys())],
        is_incremental: true,
        entries: programs.iter().map(entry).collect(),
        artifacts: programs.into_values().collect(),
        ..Recipe::default()
    }
}

/// The first command that configures any benchmark, and the programs.
fn search(project: &Project, sources: &[&Path]) -> Result<(String, Programs), SearchError> {
    let attempts = attempts(project, sources);
    if attempts.is_empty() {
        return Err(SearchError::NoLists);
    }
    let scratch = tempfile::tempdir()?;
    let copy = copy(project, &scratch.path().canonicalize()?)?;
    let mut problem = None;
    for command in attempts {
        files::remove(&copy.join(BUILD_FOLDER))?;
        let api = copy.join(BUILD_FOLDER).join(".cmake/api/v1");
        fs::create_dir_all(api.join("query"))?;
        fs::write(api.join("query/codemodel-v2"), "")?;
        let output = Command::new("/bin/sh")
            .args(["-c", &command])
            .current_dir(&copy)
            .stdin(Stdio::null())
            .output()?;
        if output.status.success() {
            let programs = programs(&copy, &api.join("reply"), sources)?;
            if !programs.is_empty() {
                return Ok((command, programs));
            }
        } else {
            let output = words::last_lines(&output.stderr, 12).replace(&format!("{}/", copy.display()), "");
            problem.get_or_insert(SearchError::Configure { command, output });
        }
    }
    Err(problem.unwrap_or(SearchError::NoProgram))
}

/// Copies what a checkout would have, since configuring may write among the sources. Returns the project's folder.
fn copy(project: &Project, to: &Path) -> Result<PathBuf, SearchError> {
    let Some(repository) = &project.repository else {
        files::copy(&project.folder, to)?;
        return Ok(to.into());
    };
    let listing = repository.bytes(&["ls-files", "-z", "--cached", "--others", "--exclude-standard"])?;
    for path in listing.split(|&byte| byte == 0).filter(|name| !name.is_empty()).map(git::path_from) {
        if repository.top.join(&path).symlink_metadata().is_ok() {
            files::copy(&repository.top.join(&path), &to.join(&path))?;
        }
    }
    Ok(to.join(relative(&repository.top, &project.folder)))
}

/// With the options for benchmarks alone; then with those for tests, among which they may be; then for a folder of
/// benchmarks that is a project of its own.
fn attempts(project: &Project, sources: &[&Path]) -> IndexSet<String> {
    let scripts: Vec<String> =
        project.files(r"CMakeLists\.txt$|\.cmake$").iter().map(|file| project.read(file)).collect();
    let scripts = scripts.join("\n");
    let declared = captures(&scripts, r"(?im)^\s*(?:\w*option|if)\s*\(\s*(\w+)");
    let options = |ending: &str, value: &str| -> Vec<String> {
        let is_wanted = pattern(&format!(r"(?i)(?:^|_)(?:{ending})$"));
        let is_other = pattern(
            r"(?i)^BENCHMARK_|SYSTEM|EXTERNAL|DOWNLOAD|FETCH|INSTALL|GOOGLE|DISABLE|SKIP|(?:^|_)(?:NO|HA(?:S|VE)|RUN)_",
        );
        let names: IndexSet<_> =
            declared.iter().filter(|name| is_wanted.is_match(name) && !is_other.is_match(name)).collect();
        names.into_iter().map(|name| format!("-D{name}={value}")).collect()
    };
    let with_tests = |value| {
        [options(r"(?:MICRO)?BENCH(?:MARK)?(?:S|ES|ING)?", "ON"), options(r"TEST(?:S|ING)?", value)].concat()
    };
    let is_project =
        |folder: &&Path| pattern(r"(?im)^\s*project\s*\(").is_match(&project.read(folder.join(LISTS)));
    let own = sources.first().and_then(|file| file.ancestors().find(is_project));
    let folders = [Path::new("")].into_iter().chain(own).filter(|folder| project.has(folder.join(LISTS)));
    folders.flat_map(|folder| ["OFF", "ON"].map(|value| configure(folder, &with_tests(value)))).collect()
}

fn programs(copy: &Path, reply: &Path, sources: &[&Path]) -> Result<Programs, SearchError> {
    let mut documents: Vec<(String, Value)> = Vec::new();
    for entry in fs::read_dir(reply)? {
        let entry = entry?;
        let document = serde_json::from_slice(&fs::read(entry.path())?).unwrap_or_default();
        documents.push((entry.file_name().to_string_lossy().into(), document));
    }
    let model = documents.iter().find(|(name, _)| name.starts_with("codemodel"));
    let top = Path::new(model.and_then(|(_, model)| model["paths"]["source"].as_str()).unwrap_or_default());
    let targets = || documents.iter().map(|(_, document)| document);
    let has_benchmarks = |target: &Value| {
        let paths =
            target["sources"].as_array().into_iter().flatten().filter_map(|source| source["path"].as_str());
        paths.map(|path| relative(copy, &top.join(path))).any(|path| sources.contains(&path.as_path()))
    };
    // A program may take its benchmarks from an object library.
    let objects: Vec<&Value> = targets()
        .filter(|one| one["type"] == "OBJECT_LIBRARY" && has_benchmarks(one))
        .map(|one| &one["id"])
        .collect();
    let program = |target: &Value| {
        let mut dependencies = target["dependencies"].as_array().into_iter().flatten();
        let is_wanted = has_benchmarks(target) || dependencies.any(|one| objects.contains(&&one["id"]));
        let path = relative(copy, &copy.join(BUILD_FOLDER).join(target["artifacts"][0]["path"].as_str()?));
        (target["type"] == "EXECUTABLE" && is_wanted)
            .then_some((target["name"].as_str()?.to_owned(), text(&path)))
    };
    let mut programs: Programs = targets().filter_map(program).collect();
    programs.sort_keys();
    Ok(programs)
}

pub fn placeholder(project: &Project) -> Recipe {
    let lists = project.read(LISTS);
    let configure = configure(Path::new(""), &[]);
    let own_name = captures(&lists, r"(?im)^\s*project\s*\(\s*([\w.+-]+)").pop().unwrap_or_default();
    let programs = captures(&lists, r"(?im)^add_executable\s*\(\s*([\w.+-]+|\$\{(?:CMAKE_)?PROJECT_NAME\})");
    match programs.first().map(|name| if name.starts_with('$') { &own_name } else { name }) {
        Some(name) if !pattern("OUTPUT_DIRECTORY|OUTPUT_PATH|OUTPUT_NAME").is_match(&lists) => {
            let path = format!("{BUILD_FOLDER}/{name}");
            let recipe = Recipe::of(Entry::start_up(&format!("{path} --help"))).making(&path);
            Recipe {
                is_incremental: true,
                ..recipe.built_by(&[MAKE_BUILD_FOLDER, &configure, &build([name])])
            }
        }
        _ => Recipe::of(Entry::task("compile", &format!("cmake --build {BUILD_FOLDER} --clean-first")))
            .built_by(&[MAKE_BUILD_FOLDER, &configure]),
    }
}
