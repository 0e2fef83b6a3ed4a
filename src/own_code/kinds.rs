//! Tells code from data, and a project's own files from those of its dependencies.

use std::path::Path;

use crate::files;
use crate::trace::Use;

const CODE: [&str; 27] = [
    "awk", "bash", "beam", "cjs", "class", "dll", "egg-link", "exs", "jar", "jl", "js", "lua", "mjs", "node",
    "php", "pl", "pm", "pth", "py", "pyc", "R", "rb", "sh", "so", "tcl", "ts", "wasm",
];
/// Folders into which a package manager installs, within a project or for a user. In the first three, each
/// subfolder is a package.
pub const DEPENDENCIES: [&str; 7] =
    ["node_modules", "site-packages", "dist-packages", ".venv", "venv", "vendor", ".pixi"];
const CACHES: [&str; 10] =
    [".cache", "go-build", "mod", "registry", ".rustup", "toolchains", ".m2", ".gradle", ".npm", ".tox"];
const LOCKFILES: [&str; 7] = [
    "package-lock.json",
    "yarn.lock",
    "pnpm-lock.yaml",
    "bun.lock",
    "uv.lock",
    "poetry.lock",
    "Pipfile.lock",
];

pub fn is_code(path: &Path, used: &Use) -> bool {
    used.is_run || has_ending(path, &CODE)
}

pub fn is_elf(path: &Path) -> bool {
    files::starts_with(path, b"\x7fELF")
}

pub fn has_part(path: &Path, names: &[&str]) -> bool {
    path.iter().any(|part| names.iter().any(|name| part == *name))
}

/// Whether a package manager or a compiler's cache keeps the file.
pub fn is_dependency(path: &Path) -> bool {
    is_systems(path)
        || has_part(path, &DEPENDENCIES)
        || has_part(path, &CACHES)
        || path.ancestors().any(|folder| folder.join("pyvenv.cfg").exists())
}

pub fn is_systems(path: &Path) -> bool {
    path.starts_with("/usr") && !path.starts_with("/usr/local")
}

/// Whether a project's file can be no part of its product.
pub fn is_test_or_prose(within: &Path) -> bool {
    let stem = within.file_stem().unwrap_or_default().to_string_lossy();
    has_part(within, &["test", "tests", "doc", "docs", ".github"])
        || has_ending(within, &["md", "rst", "adoc"])
        || ["README", "LICENSE", "CHANGELOG", "test_"].iter().any(|start| stem.starts_with(start))
        || ["_test", ".test", ".spec"].iter().any(|end| stem.ends_with(end))
}

/// Whether a project's file chooses the versions of its Python or Node dependencies.
pub fn is_lockfile(within: &Path) -> bool {
    let name = within.file_name().unwrap_or_default().to_string_lossy();
    LOCKFILES.contains(&&*name) || (name.starts_with("requirements") && name.ends_with(".txt"))
}

/// The folder of the outermost Python package that holds the file.
pub fn python_package(path: &Path) -> Option<&Path> {
    path.ancestors().skip(1).take_while(|folder| folder.join("__init__.py").exists()).last()
}

fn has_ending(path: &Path, endings: &[&str]) -> bool {
    path.extension().is_some_and(|ending| endings.iter().any(|known| ending == *known))
}

/// What a compiler makes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Product {
    Native,
    Jvm,
    JavaScript,
}

impl Product {
    pub fn of(path: &Path, used: &Use) -> Option<Self> {
        if has_ending(path, &["jar", "class"]) {
            Some(Self::Jvm)
        } else if has_ending(path, &["js", "mjs", "cjs"]) {
            Some(Self::JavaScript)
        } else {
            (used.is_run && is_elf(path)).then_some(Self::Native)
        }
    }

    pub fn of_source(path: &Path) -> Option<Self> {
        match path.extension()?.to_str()? {
            "c" | "cc" | "cpp" | "cxx" | "h" | "hh" | "hpp" | "S" | "rs" | "go" | "zig" | "pyx" | "f90"
            | "hs" | "ml" | "swift" | "nim" => Some(Self::Native),
            "java" | "kt" | "scala" => Some(Self::Jvm),
            "ts" | "tsx" | "mts" | "jsx" => Some(Self::JavaScript),
            _ => None,
        }
    }
}
