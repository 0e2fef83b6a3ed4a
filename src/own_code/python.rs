//! Python's editable installs and virtual environments, which hold absolute paths.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::{env, fs, io};

use journal::{Checkout, OsText, Plan};
use regex::Regex;

use super::redirect;

/// Where Poetry, Pipenv and virtualenvwrapper keep their environments, beneath the user's home.
const ENVIRONMENTS: [&str; 3] = [".cache/pypoetry/virtualenvs", ".local/share/virtualenvs", ".virtualenvs"];

/// Relative to whichever of `trees` holds them, from every Python installation that the plan's commands might use.
pub fn editable_folders(plan: &Plan, trees: &[PathBuf]) -> Vec<OsText> {
    within(prefixes(plan, &trees[0]), trees)
}

/// Those in a checkout, from the installations outside of it.
pub fn shared_editable_folders(plan: &Plan, checkout: &Checkout) -> Vec<OsText> {
    let own = checkout.path.as_path();
    let mut shared = prefixes(plan, checkout.repository.as_path());
    shared.retain(|prefix| !prefix.starts_with(own));
    within(shared, &[own.to_owned()])
}

fn within(prefixes: BTreeSet<PathBuf>, trees: &[PathBuf]) -> Vec<OsText> {
    // A worktree may lie within another.
    let relative = |folder: PathBuf| {
        let within = trees.iter().filter_map(|tree| folder.strip_prefix(tree).ok());
        within.min_by_key(|within| within.as_os_str().len()).map(OsText::from)
    };
    let files =
        prefixes.into_iter().flat_map(|prefix| site_folders(&prefix)).flat_map(|site| children(&site, ""));
    let folders = files.flat_map(|file| leads_to(&file)).filter_map(|folder| folder.canonicalize().ok());
    let within: BTreeSet<OsText> = folders.filter_map(relative).collect();
    within.into_iter().collect()
}

fn children(folder: &Path, start: &str) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries
        .filter(|entry| entry.file_name().as_encoded_bytes().starts_with(start.as_bytes()))
        .map(|entry| entry.path())
        .collect()
}

/// The folders that may have a `lib/python3.x`.
fn prefixes(plan: &Plan, top: &Path) -> BTreeSet<PathBuf> {
    let mut prefixes = BTreeSet::from(["/usr/local".into()]);
    if let Some(home) = env::home_dir() {
        prefixes.insert(home.join(".local"));
        prefixes.extend(ENVIRONMENTS.iter().flat_map(|all| children(&home.join(all), "")));
    }
    let mut places = Vec::new();
    for benchmark in &plan.benchmarks {
        let folder = benchmark.place.folder.as_path();
        let words = shlex::bytes::Shlex::new(&benchmark.command.text.0)
            .map(|word| folder.join(OsText(word).as_path()));
        prefixes.extend(words.filter_map(|program| {
            Some(program.parent().filter(|bin| bin.ends_with("bin"))?.parent()?.to_owned())
        }));
        if !places.contains(&&benchmark.place) {
            places.push(&benchmark.place);
        }
    }
    for place in places {
        prefixes.extend(
            [place.folder.as_path(), top]
                .iter()
                .flat_map(|folder| [folder.join(".venv"), folder.join("venv")]),
        );
        let named =
            ["VIRTUAL_ENV", "CONDA_PREFIX", "PYTHONUSERBASE"].map(|name| redirect::value(place, name));
        prefixes.extend(named.into_iter().flatten().map(PathBuf::from));
        for bin in env::split_paths(&redirect::value(place, "PATH").unwrap_or_default()) {
            let above = bin.with_file_name("");
            // The shims of pyenv, asdf and mise stand for one of several installations.
            prefixes.extend(
                ["versions", "installs/python"].iter().flat_map(|all| children(&above.join(all), "")),
            );
            prefixes.insert(above);
        }
    }
    prefixes
}

fn site_folders(prefix: &Path) -> Vec<PathBuf> {
    let versions = children(&prefix.join("lib"), "py").into_iter();
    versions.flat_map(|version| [version.join("site-packages"), version.join("dist-packages")]).collect()
}

/// A `.pth` file lists folders. For a flat layout, setuptools and `editables` map each package to its path instead.
fn leads_to(file: &Path) -> Vec<PathBuf> {
    static MAPPING: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"'(\w+)'[:,] '(/[^']*?)(?:/__init__)?(?:\.py)?'").expect("the pattern is fixed")
    });
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    let text = || fs::read_to_string(file).unwrap_or_default();
    if name.ends_with(".pth") {
        let lines = text();
        let folders =
            lines.lines().map(str::trim_end).filter(|line| line.starts_with('/') || line.starts_with("../"));
        folders.map(|line| file.with_file_name(line)).collect()
    } else if name.contains("_editable_") && name.ends_with(".py") {
        let above =
            |found: regex::Captures| found[2].strip_suffix(&format!("/{}", &found[1])).map(PathBuf::from);
        MAPPING.captures_iter(&text()).filter_map(above).collect()
    } else {
        Vec::new()
    }
}

pub fn is_editable_link(file: &Path) -> bool {
    file.extension() == Some("pth".as_ref())
        || file.file_name().is_some_and(|name| name.to_string_lossy().contains("_editable_"))
}

/// Has a copy of a virtual environment's scripts start the copy's interpreter. Otherwise its `pip` would install
/// into the original.
pub fn relocate(original: &Path, copy: &Path) -> io::Result<()> {
    let scripts = if copy.join("pyvenv.cfg").exists() { children(&copy.join("bin"), "") } else { Vec::new() };
    let [from, to] = [original, copy].map(Path::to_string_lossy);
    for script in scripts.iter().filter(|path| !path.is_symlink()) {
        if let Ok(text) = fs::read_to_string(script) {
            fs::write(script, text.replace(&*from, &to))?;
        }
    }
    Ok(())
}
