//! Node packages and workspaces, with Vitest.

use std::path::Path;

use indexmap::IndexSet;
use journal::MicrobenchTool;
use serde_json::Value;

use super::project::{Project, captures, relative, text};
use super::recipe::{Entry, Recipe};
use crate::quoting::word;

const RESULTS: &str = "vitest-bench.json";
/// A lock file, its package manager, and the arguments that install what it says.
const MANAGERS: [(&str, &str, &str); 4] = [
    ("pnpm-lock.yaml", "pnpm", "install --frozen-lockfile"),
    ("yarn.lock", "yarn", "install --frozen-lockfile"),
    ("bun.lock", "bun", "install --frozen-lockfile"),
    ("package-lock.json", "npm", "ci"),
];

fn manifest(project: &Project, folder: &Path) -> Value {
    serde_json::from_str(&project.read(folder.join("package.json"))).unwrap_or_default()
}

fn packages(project: &Project) -> Vec<&Path> {
    project.files(r"(?:^|/)package\.json$").into_iter().filter_map(Path::parent).collect()
}

/// The packages that are installed here, or else the command that installs them. `builds` asks for the `build` script.
fn installed(project: &Project, builds: bool) -> Recipe {
    let top = manifest(project, Path::new(""));
    let locked = MANAGERS.into_iter().find(|(lock, ..)| project.has(lock));
    let (lock, manager, install) = locked.unwrap_or(("", "npm", "install --no-package-lock"));
    let mut recipe = Recipe {
        inputs: project.untracked(packages(project).into_iter().map(|package| package.join("node_modules"))),
        ..Recipe::default()
    };
    let has_dependencies =
        ["dependencies", "devDependencies", "workspaces"].iter().any(|key| !top[key].is_null());
    if has_dependencies && !project.has("node_modules") {
        recipe.build.push(format!("{manager} {install}"));
        recipe.inputs.extend(project.untracked(locked.map(|_| lock)));
    }
    if builds && top["scripts"]["build"].is_string() {
        recipe.build.push(format!("{manager} run build"));
    }
    recipe
}

pub fn benchmarks(project: &Project) -> Recipe {
    let files = project.files_with(
        r"\.bench(?:mark)?\.[cm]?[jt]sx?$",
        r#"['"]vitest['"]|(?m)^\s*(?:describe|bench|test)\b"#,
    );
    let version_in = |folder: &Path| {
        let manifest = manifest(project, folder);
        ["devDependencies", "dependencies"]
            .iter()
            .find_map(|key| Some(manifest[key]["vitest"].as_str()?.to_owned()))
    };
    // Vitest runs where it is configured, or else in the outermost package that depends on it.
    let configurations = project.files(r"(?:^|/)vite(?:st)?\.config\.\w+$");
    let home = |file: &&Path| {
        let outermost = file.ancestors().filter(|folder| version_in(folder).is_some()).last()?;
        let is_configured = |folder: &&Path| configurations.iter().any(|file| file.parent() == Some(folder));
        Some((
            file.ancestors().filter(is_configured).last().unwrap_or(outermost).to_owned(),
            version_in(outermost)?,
        ))
    };
    let homes: IndexSet<_> = files.iter().filter_map(home).collect();
    let names: Vec<Value> =
        packages(project).into_iter().map(|folder| manifest(project, folder)["name"].take()).collect();
    let mut recipe = installed(project, files.iter().any(|file| imports_a_build(project, &names, file)));
    for (folder, declared) in &homes {
        let installation = folder
            .ancestors()
            .map(|above| above.join("node_modules"))
            .find(|all| project.has(all.join("vitest")));
        if installation.is_none() && recipe.build.is_empty() {
            let place = text(folder);
            recipe
                .notes
                .push(format!("The benchmarks in {place} are left out: Vitest is not installed there."));
            continue;
        }
        let version =
            installation.as_ref().map(|all| manifest(project, &all.join("vitest"))["version"].to_string());
        let major = captures(version.as_ref().unwrap_or(declared), r"(\d+)")
            .first()
            .and_then(|major| major.parse::<u32>().ok());
        let vitest = installation
            .map_or("npx --no -- vitest".into(), |all| word(relative(folder, &all.join(".bin/vitest"))));
        let output = if major.is_some_and(|major| major < 5) {
            "--outputJson"
        } else {
            "--reporter=json --outputFile"
        };
        let name = if text(folder) == "." { "vitest".into() } else { text(folder) };
        let command = format!("{vitest} bench --run {output}={RESULTS}");
        recipe.entries.push(Entry {
            comment: Some("Vitest has no flag for its measuring time. To be done sooner, lower `time` in each benchmark."),
            ..Entry::of_tool(MicrobenchTool::Vitest, &name, &command).within(folder).with_passing_file(RESULTS)
        });
    }
    let scripts = &manifest(project, Path::new(""))["scripts"];
    if let Some(script) =
        ["bench", "benchmark"].into_iter().find(|name| homes.is_empty() && scripts[name].is_string())
    {
        recipe.notes.push(format!("The script `{script}` is left out: it runs no Vitest benchmark. `metrics` can read what it prints."));
    }
    recipe
}

/// Whether it imports one of these packages of the project as its users would, and not by its source files.
fn imports_a_build(project: &Project, names: &[Value], file: &Path) -> bool {
    captures(&project.read(file), r#"(?:from|import\(|require\()\s*['"]([^'"]+)"#).iter().any(|import| {
        let is_own = names.iter().filter_map(Value::as_str).any(|name| Path::new(import).starts_with(name));
        let is_output = import.starts_with('.')
            && import.split('/').any(|part| ["dist", "build", "lib", "out"].contains(&part));
        is_own || is_output || import.trim_matches(['.', '/']).is_empty()
    })
}

pub fn placeholder(project: &Project) -> Recipe {
    let top = manifest(project, Path::new(""));
    let program = top["bin"].as_str().or_else(|| top["bin"].as_object()?.values().next()?.as_str());
    // A package that has `exports` can import itself by its name.
    let module = match (top["name"].as_str().filter(|_| !top["exports"].is_null()), top["main"].as_str()) {
        (Some(name), _) => Some(format!("import({})", Value::from(name))),
        (None, main) if main.is_some() || project.has("index.js") => {
            Some("import(require.resolve(\"./\"))".into())
        }
        (None, _) => None,
    };
    let entry = match (program, module) {
        (Some(program), _) => Entry::start_up(&format!("node {} --help", word(program))),
        (None, Some(import)) => Entry::task("import", &format!("node -e {}", word(import))),
        (None, None) if top["scripts"]["test"].is_string() => Entry::task("tests", "npm test"),
        (None, None) => Entry::task("start-up", "node -e 0"),
    };
    Recipe { entries: vec![entry], ..installed(project, true) }
}
