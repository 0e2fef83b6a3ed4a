//! Writes a first suite that works, from what a project's own files say.

use std::fs;
use std::path::Path;
use std::process::Command;

use crate::quoting::word;
use regex::Regex;
use serde_json::Value;

/// What to build, and a first thing to measure.
struct Recipe {
    build: Option<String>,
    artifacts: Vec<String>,
    name: &'static str,
    command: String,
    /// Whether the program's arguments are a guess, so that it may well complain of them.
    guessed: bool,
}

impl Recipe {
    fn program(build: &str, artifact: &str, command: String) -> Self {
        Self {
            build: Some(build.into()),
            artifacts: vec![artifact.into()],
            name: "start-up",
            command,
            guessed: true,
        }
    }

    fn task(name: &'static str, build: Option<&str>, command: &str) -> Self {
        Self {
            build: build.map(Into::into),
            artifacts: Vec::new(),
            name,
            command: command.into(),
            guessed: false,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Kind {
    Cargo,
    Cmake,
    Maven,
    Make,
    Python,
    /// No build, and a command to replace
    Plain,
}

impl Kind {
    pub fn of(folder: &Path) -> Self {
        let signs: [(Self, &[&str]); 5] = [
            (Self::Cargo, &["Cargo.toml"]),
            (Self::Cmake, &["CMakeLists.txt"]),
            (Self::Maven, &["pom.xml"]),
            (Self::Python, &["pyproject.toml", "setup.py"]),
            (Self::Make, &MAKEFILES),
        ];
        let found = signs.into_iter().find(|(_, files)| files.iter().any(|file| folder.join(file).exists()));
        found.map_or_else(
            || if python_modules(folder).is_empty() { Self::Plain } else { Self::Python },
            |(kind, _)| kind,
        )
    }
}

const MAKEFILES: [&str; 3] = ["GNUmakefile", "makefile", "Makefile"];

/// The text of the suite.
pub fn starter(kind: Kind, folder: &Path) -> String {
    let recipe = match kind {
        Kind::Cargo => cargo(folder),
        Kind::Cmake => cmake(folder),
        Kind::Maven => maven(folder),
        Kind::Make => make(folder),
        Kind::Python => python(folder),
        Kind::Plain => Recipe::task("example", None, "ls -R"),
    };
    let value = |text: &str| toml::Value::from(text).to_string();
    let name = folder.file_name().unwrap_or_default().to_string_lossy();
    let mut lines = vec![
        format!("name = {}", value(&name)),
        "deadline = \"30m\"  # the whole run, build included".into(),
    ];
    if let Some(build) = &recipe.build {
        lines.extend([String::new(), "[build]".into(), format!("command = {}", value(build))]);
        lines.push(format!(
            "artifacts = {}  # must not change while measuring",
            toml::Value::from(recipe.artifacts)
        ));
    }
    lines.extend([
        String::new(),
        "# Replace this with the work whose speed you care about.".into(),
        "[[benchmark]]".into(),
    ]);
    lines.extend([format!("name = {}", value(recipe.name)), format!("command = {}", value(&recipe.command))]);
    if recipe.guessed {
        lines.push(
            "expect.exit_code = [0, 1, 2]  # remove this once the command has its real arguments".into(),
        );
    }
    lines.push(SUGGESTIONS.into());
    lines.join("\n")
}

const SUGGESTIONS: &str = r#"# matrix = { rows = [1000, 100000] }  # one benchmark for each value of {rows}
# setup = "./make-data {rows}"
# expect.contains = "ok"  # so that a fast wrong answer fails
# metrics.rate = { regex = 'rows/s: (\S+)', unit = "rows/s", better = "higher" }
"#;

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the patterns are fixed")
}

fn captures(file: &Path, wanted: &str) -> Vec<String> {
    let text = fs::read_to_string(file).unwrap_or_default();
    pattern(wanted).captures_iter(&text).map(|found| found[1].to_owned()).collect()
}

fn cargo(folder: &Path) -> Recipe {
    let output = Command::new("cargo")
        .args(["metadata", "--no-deps", "--offline", "--format-version=1"])
        .current_dir(folder)
        .output();
    let metadata: Value =
        output.ok().and_then(|output| serde_json::from_slice(&output.stdout).ok()).unwrap_or_default();
    let members = metadata["workspace_default_members"].as_array().cloned().unwrap_or_default();
    let packages = metadata["packages"]
        .as_array()
        .into_iter()
        .flatten()
        .filter(|package| members.contains(&package["id"]));
    let mut targets = packages.flat_map(|package| package["targets"].as_array().into_iter().flatten());
    // With its own target folder, each side of a comparison builds apart, whatever cargo is set to.
    match targets
        .find(|target| target["kind"][0] == "bin" && target["required-features"].is_null())
        .and_then(|target| target["name"].as_str())
    {
        Some(name) => {
            let path = format!("target/release/{name}");
            Recipe::program(
                "cargo build --release --target-dir target",
                &path,
                format!("{} --help", word(&path)),
            )
        }
        None => Recipe::task(
            "tests",
            Some("cargo test --release --no-run --target-dir target"),
            "cargo test --release --quiet --tests --target-dir target",
        ),
    }
}

fn cmake(folder: &Path) -> Recipe {
    let lists = folder.join("CMakeLists.txt");
    let configure = "cmake -S . -B build-bench -DCMAKE_BUILD_TYPE=Release";
    let project = captures(&lists, r"(?im)^\s*project\s*\(\s*([\w.+-]+)").pop().unwrap_or_default();
    let programs = captures(&lists, r"(?im)^add_executable\s*\(\s*([\w.+-]+|\$\{(?:CMAKE_)?PROJECT_NAME\})");
    let placed_elsewhere = !captures(&lists, r"(OUTPUT_DIRECTORY|OUTPUT_PATH|OUTPUT_NAME)").is_empty();
    match programs.first() {
        Some(name) if !placed_elsewhere => {
            let path = format!("build-bench/{}", if name.starts_with('$') { &project } else { name });
            Recipe::program(
                &format!("{configure} && cmake --build build-bench --clean-first"),
                &path,
                format!("{path} --help"),
            )
        }
        _ => Recipe::task("compile", Some(configure), "cmake --build build-bench --clean-first"),
    }
}

fn maven(folder: &Path) -> Recipe {
    let maven = if folder.join("mvnw").exists() { "./mvnw" } else { "mvn" };
    let sources = folder.join("src/main/java");
    let mut files = walkdir::WalkDir::new(&sources)
        .sort_by_file_name()
        .into_iter()
        .flatten()
        .map(walkdir::DirEntry::into_path);
    let main = files.find(|file| !captures(file, r"(static\s+void\s+main)\s*\(").is_empty());
    // With dependencies, the class path is Maven's to work out.
    let stands_alone = captures(&folder.join("pom.xml"), "(<dependency>)").len()
        == captures(&folder.join("pom.xml"), r"(<scope>\s*test)").len();
    match main.as_deref().and_then(|file| file.strip_prefix(&sources).ok()) {
        Some(file) if stands_alone => {
            let class = file.with_extension("").to_string_lossy().replace('/', ".");
            Recipe::program(
                &format!("{maven} -B -q clean compile"),
                "target/classes",
                format!("java -cp target/classes {}", word(&class)),
            )
        }
        _ => Recipe::task(
            "tests",
            Some(&format!("{maven} -B -q clean test")),
            &format!("{maven} -B -q -o test"),
        ),
    }
}

/// The makefile is only read: even a dry run of `make` remakes the files that it includes.
fn make(folder: &Path) -> Recipe {
    let makefile = MAKEFILES.iter().find_map(|name| fs::read_to_string(folder.join(name)).ok());
    match linked_program(&makefile.unwrap_or_default().replace("\r\n", "\n")) {
        Some(path) => Recipe::program(
            "make --always-make",
            &path,
            format!("{} --help", word(Path::new(".").join(&path))),
        ),
        None => Recipe::task("make", None, "make --always-make"),
    }
}

/// The first target that plainly is a program: its recipe links it, or leaves that to a built-in rule.
fn linked_program(makefile: &str) -> Option<String> {
    let mut text = makefile.to_owned();
    // Later variables may be written in terms of earlier ones.
    for variable in pattern(r"(?m)^(\w+)[ \t]*[:?]?=[ \t]*(\S+)[ \t]*$")
        .captures_iter(makefile)
        .collect::<Vec<_>>()
        .iter()
        .rev()
    {
        for reference in [format!("$({})", &variable[1]), format!("${{{}}}", &variable[1])] {
            text = text.replace(&reference, &variable[2]);
        }
    }
    pattern(r"(?m)^((?:[\w-]+/)*[\w-]+)[ \t]*:([^=\n].*)?((?:\n\t.*)*)").captures_iter(&text).find_map(
        |rule| {
            let target = &rule[1];
            let words = rule[0].split_whitespace().collect::<Vec<_>>();
            let links = words.windows(2).any(|pair| pair[0] == "-o" && ["$@", target].contains(&pair[1]));
            let is_built_in = rule[3].is_empty()
                && ["c", "o"].iter().any(|ending| words.contains(&format!("{target}.{ending}").as_str()));
            let is_other = words.iter().any(|word| ["-c", "-shared", "cd"].contains(word));
            ((links || is_built_in) && !is_other).then(|| target.into())
        },
    )
}

/// Importable packages, then plain modules, each with the folder that holds it.
fn python_modules(folder: &Path) -> Vec<(&'static str, String)> {
    let mut found = Vec::new();
    for holder in ["src", "."] {
        for path in
            fs::read_dir(folder.join(holder)).into_iter().flatten().flatten().map(|entry| entry.path())
        {
            let name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
            let is_module = path.extension().is_some_and(|extension| extension == "py");
            let is_support =
                name.starts_with("test") || ["setup", "conftest", "noxfile", "docs"].contains(&name.as_str());
            let is_name = name.chars().all(|letter| letter.is_alphanumeric() || letter == '_');
            if (is_module || path.join("__init__.py").exists()) && is_name && !is_support {
                found.push((is_module, holder, name));
            }
        }
    }
    found.sort();
    found.into_iter().map(|(_, holder, name)| (holder, name)).collect()
}

fn python(folder: &Path) -> Recipe {
    match python_modules(folder).first() {
        Some((".", name)) => Recipe::task("import", None, &format!("python3 -c 'import {name}'")),
        Some((holder, name)) => {
            Recipe::task("import", None, &format!("env PYTHONPATH={holder} python3 -c 'import {name}'"))
        }
        None => Recipe::task("start-up", None, "python3 -c pass"),
    }
}
