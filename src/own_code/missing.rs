//! When a side fails for want of an ignored file of the user's tree, says how to give it one.

use std::path::{Component, Path, PathBuf};

use indexmap::IndexSet;
use journal::{Checkout, Failure, OsText, Plan, Role, Side, Task};

use super::kinds::{DEPENDENCIES, has_part, is_elf};
use crate::analysis::rules::names;
use crate::git::Repository;
use crate::store::RunFolder;
use crate::trace::{Content, Record};
use crate::words;

const MAX_NAMED: usize = 5;
const BUILD_FOLDERS: [&str; 8] = ["target", "build", "_build", "dist", "bin", "obj", "__pycache__", ".git"];
const BUILT_FILES: [&str; 7] = ["o", "a", "so", "class", "jar", "pyc", "wasm"];

/// A sentence to follow the failure's message.
pub fn hint(plan: &Plan, folder: &RunFolder, task: Task, failure: &Failure) -> Option<String> {
    let (side, command, place) = match task {
        Task::Checkout(_) => return None,
        Task::Build(side) => {
            plan.sides[side].build.as_ref().map(|build| (side, &build.command, &build.place))?
        }
        Task::Benchmark(id, step) => plan.benchmarks[id]
            .hook(step)
            .map(|(command, place)| (plan.benchmarks[id].side, command, place))?,
    };
    let checkout = plan.sides[side].checkout.as_ref()?;
    let text = format!("{} {}", command.text, failure.output_tail);
    let words = text.split(|letter: char| letter.is_whitespace() || "'\"`‘’:;,()<>|&=".contains(letter));
    let mut wanted: Vec<PathBuf> = words.map(|word| place.folder.as_path().join(word)).collect();
    if let Task::Benchmark(id, _) = task {
        let record = Record::load(&folder.trace(id, 0)).unwrap_or_default();
        for (path, used) in &record.paths {
            match used.content {
                Content::Missing if used.is_consulted => wanted.push(path.as_path().to_owned()),
                Content::Folder(Some(_)) => {
                    wanted.extend(mentioned_in(checkout, path.as_path(), &failure.output_tail))
                }
                _ => {}
            }
        }
    }
    let mut ignored = ignored_among(checkout, &wanted);
    if ignored.is_empty() && task.role() != Role::Measure {
        ignored = ignored_among(checkout, &DEPENDENCIES.map(|name| place.folder.as_path().join(name)));
    }
    let (outputs, inputs): (Vec<_>, Vec<_>) =
        ignored.into_iter().partition(|(_, file)| is_output(plan, &plan.sides[side], task, file));
    if let (true, Some((_, output))) =
        (inputs.is_empty(), outputs.iter().find(|(_, file)| !has_part(file, &["__pycache__"])))
    {
        return Some(format!(
            "your tree has {}, which looks like a build's output; have [build] make it",
            output.display()
        ));
    }
    let new: IndexSet<PathBuf> = inputs.into_iter().map(|(whole, _)| whole).take(MAX_NAMED).collect();
    let all = checkout.inputs.iter().map(OsText::as_path).chain(new.iter().map(PathBuf::as_path));
    let line = toml::Value::from(all.map(|path| from_suite(checkout, path)).collect::<Vec<_>>());
    let names = words::list(new.iter().map(|path| path.display()), "and");
    (!new.is_empty()).then(|| {
        format!(
            "git ignores {names}, so the checkout lacks it; at the top of the suite, write inputs = {line}"
        )
    })
}

/// Python looks for a module in a listing. So these are the files of the user's copy of a listed folder that the
/// message names, as they would be in the checkout.
fn mentioned_in(checkout: &Checkout, folder: &Path, message: &str) -> Vec<PathBuf> {
    let Ok(within) = folder.strip_prefix(checkout.path.as_path()) else { return Vec::new() };
    let entries = checkout.repository.as_path().join(within).read_dir().into_iter().flatten().flatten();
    let paths = entries.filter(|entry| entry.path().is_file()).map(|entry| folder.join(entry.file_name()));
    let is_named =
        |path: &PathBuf| path.file_prefix().is_some_and(|name| names(&name.to_string_lossy(), message));
    paths.filter(is_named).collect()
}

/// The paths that the checkout lacks and that the user's tree has and ignores, from the top. Each comes after the
/// largest ignored folder that holds it.
fn ignored_among(checkout: &Checkout, wanted: &[PathBuf]) -> IndexSet<(PathBuf, PathBuf)> {
    let repository = Repository { top: checkout.repository.as_path().to_owned() };
    let is_lacking = |within: &Path| {
        checkout.path.as_path().join(within).symlink_metadata().is_err()
            && repository.top.join(within).exists()
    };
    let within = wanted
        .iter()
        .filter_map(|path| Some(normalised(path).strip_prefix(checkout.path.as_path()).ok()?.to_owned()));
    let lacking: IndexSet<PathBuf> = within.filter(|path| is_lacking(path)).collect();
    let with_folder = |file: PathBuf| {
        let mut above: Vec<&Path> = file.ancestors().take_while(|path| is_lacking(path)).collect();
        above.reverse();
        Some((above.into_iter().find(|path| repository.ignores(path))?.to_owned(), file))
    };
    lacking.into_iter().take(4 * MAX_NAMED).filter_map(with_folder).collect()
}

fn normalised(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for part in path.components() {
        if part == Component::ParentDir {
            normal.pop();
        } else {
            normal.push(part);
        }
    }
    normal
}

/// A copy of the user's own build would have both sides run the same code.
fn is_output(plan: &Plan, side: &Side, task: Task, file: &Path) -> bool {
    if has_part(file, &DEPENDENCIES) {
        return false;
    }
    let is_built_here = side.build.iter().any(|build| {
        let is_artifact = |name: &OsText| {
            side.root().join(file).starts_with(normalised(&build.place.folder.as_path().join(name.as_path())))
        };
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        build.artifacts.iter().any(is_artifact)
            || (!matches!(task, Task::Build(_)) && build.command.text.to_string().contains(&*name))
    });
    let checkouts = || plan.sides.iter().flat_map(|side| &side.checkout);
    let top = checkouts().next().map_or(Path::new(""), |checkout| checkout.repository.as_path());
    is_built_here
        || checkouts().any(|other| other.path.as_path().join(file).exists())
        || has_part(file, &BUILD_FOLDERS)
        || (side.build.is_some() && has_part(file, &["out"]))
        || file.iter().any(|part| part.to_string_lossy().starts_with("cmake-build"))
        || file.extension().is_some_and(|ending| BUILT_FILES.iter().any(|known| ending == *known))
        || is_elf(&top.join(file))
}

fn from_suite(checkout: &Checkout, path: &Path) -> String {
    let mut folders = checkout.folder.as_path().ancestors().enumerate();
    let (up, rest) =
        folders.find_map(|(up, folder)| Some((up, path.strip_prefix(folder).ok()?))).unwrap_or((0, path));
    "../".repeat(up) + &rest.to_string_lossy()
}
