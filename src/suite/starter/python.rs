//! Python projects, with pytest-benchmark.

use std::fs;
use std::path::Path;

use indexmap::IndexSet;
use journal::MicrobenchTool;

use super::project::{Project, pattern, text};
use super::recipe::{Entry, Recipe};
use crate::quoting::word;

const RESULTS: &str = "pytest-benchmark.json";
const SETTINGS: [&str; 5] = ["pyproject.toml", "pytest.toml", "pytest.ini", "setup.cfg", "tox.ini"];

pub fn has_modules(project: &Project) -> bool {
    !modules(project).is_empty()
}

/// Importable packages, then plain modules, each with the folder that holds it.
fn modules(project: &Project) -> Vec<(&'static str, String)> {
    let mut found = Vec::new();
    for holder in ["src", "."] {
        let entries = fs::read_dir(project.folder.join(holder)).into_iter().flatten().flatten();
        for path in entries.map(|entry| entry.path()) {
            let name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
            let is_module = path.extension().is_some_and(|extension| extension == "py");
            let is_support = ["test", "bench"].iter().any(|start| name.starts_with(start))
                || ["setup", "conftest", "noxfile", "docs"].contains(&name.as_str());
            let is_name = name.chars().all(|letter| letter.is_alphanumeric() || letter == '_');
            if (is_module || path.join("__init__.py").exists()) && is_name && !is_support {
                found.push((is_module, holder, name));
            }
        }
    }
    found.sort();
    found.into_iter().map(|(_, holder, name)| (holder, name)).collect()
}

fn environment(project: &Project) -> Option<&'static str> {
    [".venv", "venv", "env", ".env"].into_iter().find(|name| project.has(format!("{name}/pyvenv.cfg")))
}

fn interpreter(project: &Project) -> String {
    environment(project).map_or("python3".into(), |folder| format!("{folder}/bin/python"))
}

/// What any command needs in order to import the project from its own checkout.
fn importable(project: &Project, entry: Entry) -> Recipe {
    let mut recipe = Recipe::of(entry);
    // Tools such as setuptools-scm write the version into a file that git ignores.
    let generated = modules(project).into_iter().flat_map(|(holder, name)| {
        let package = if holder == "." { name } else { format!("{holder}/{name}") };
        ["_version.py", "version.py", "__version__.py"].map(|file| format!("{package}/{file}"))
    });
    let compiles =
        pattern(r"(?i)maturin|scikit.build|mesonpy|setuptools.rust|cythonize|Extension\(|ext.modules");
    let is_compiled =
        ["pyproject.toml", "setup.py"].iter().any(|file| compiles.is_match(&project.read(file)));
    recipe.inputs = project.untracked(environment(project));
    match environment(project) {
        Some(folder) if is_compiled => recipe.build.push(if project.has(format!("{folder}/bin/pip")) {
            format!("{folder}/bin/python -m pip install --quiet --no-deps --editable .")
        } else {
            format!("uv pip install --quiet --python {folder}/bin/python --no-deps --editable .")
        }),
        None if is_compiled => recipe.notes.push(
            "Nothing builds this project's extension modules: make a .venv and run `init` again, or add a [build].".into(),
        ),
        _ => recipe.inputs.extend(project.untracked(generated)),
    }
    recipe
}

pub fn benchmarks(project: &Project) -> Recipe {
    let files = project
        .files_with(r"\.py$", r"(?m)^\s*(?:async )?def (?:test|bench)\w*\((?:[^)]*,)?\s*benchmark\s*[,:)]");
    if files.is_empty() {
        return Recipe::default();
    }
    // Collecting every test would be slow. A folder of benchmarks is named whole, so that new files count.
    let is_collected = pattern(r"(?:bench|perf)[^/]*/(?:test_[^/]*|[^/]*_test)\.py$");
    let place =
        |file: &Path| word(file.parent().filter(|_| is_collected.is_match(&text(file))).unwrap_or(file));
    let places: IndexSet<String> = files.into_iter().map(place).collect();
    // Coverage would be timed too, and parallel workers switch benchmarks off.
    let disturbs = pattern(r#"(?m)^addopts\s*=.*(?:\n[ \t].*)*?(?:--cov|--numprocesses|["'\s]-n)"#);
    let has_options = SETTINGS.iter().any(|file| disturbs.is_match(&project.read(file)));
    let command = format!(
        "{} -m pytest -q -p no:cacheprovider{} --benchmark-only --benchmark-enable --benchmark-max-time=0.05 \
         --benchmark-json={RESULTS} {}",
        interpreter(project),
        if has_options { " -o addopts=" } else { "" },
        Vec::from_iter(places).join(" ")
    );
    let mut entry =
        Entry::of_tool(MicrobenchTool::PytestBenchmark, "pytest", &command).with_passing_file(RESULTS);
    if modules(project).iter().any(|(holder, _)| *holder == "src") {
        entry.env.insert("PYTHONPATH", "src".into());
    }
    let mut recipe = importable(project, entry);
    let has_plugin = |folder: &str| {
        let versions = fs::read_dir(project.folder.join(folder).join("lib")).into_iter().flatten().flatten();
        versions.map(|version| version.path()).any(|lib| lib.join("site-packages/pytest_benchmark").exists())
    };
    match environment(project) {
        Some(folder) if has_plugin(folder) => {}
        Some(folder) => recipe.notes.push(format!("Install pytest-benchmark in {folder}.")),
        None => recipe
            .notes
            .push("There is no .venv here, so the python3 in PATH must have pytest-benchmark.".into()),
    }
    recipe
}

pub fn placeholder(project: &Project) -> Recipe {
    let python = interpreter(project);
    let entry = match modules(project).first() {
        Some((".", name)) => Entry::task("import", &format!("{python} -c 'import {name}'")),
        Some((holder, name)) => {
            Entry::task("import", &format!("env PYTHONPATH={holder} {python} -c 'import {name}'"))
        }
        None => Entry::task("start-up", &format!("{python} -c pass")),
    };
    importable(project, entry)
}
