//! Tells code from data, and a project's own files from those of its dependencies.

use std::path::Path;

use crate::files;
use crate::trace::Use;

const CODE: [&str; 27] = [
    "awk", "bash", "beam", "cjs", "class", "dll", "egg-link", "exs", "jar", "jl", "js", "lua", "mjs", "node",
    "php", "pl", "pm", "pth", "py", "pyc", "R", "rb", "sh", "so", "tcl", "ts", "wasm",
];
/// Folders into which a package manager installs, within a project or for a user.
pub const DEPENDENCIES: [&str; 7] =
    ["node_modules", "site-packages", "dist-packages", ".venv", "venv", "vendor", ".pixi"];
const CACHES: [&str; 10] =
    [".cache", "go-build", "mod", "registry", ".rustup", "toolchains", ".m2", ".gradle", ".npm", ".tox"];

pub fn is_code(path: &Path, used: &Use) -> bool {
    used.is_run || path.extension().is_some_and(|ending| CODE.iter().any(|known| ending == *known))
}

pub fn is_elf(path: &Path) -> bool {
    files::starts_with(path, b"\x7fELF")
}

pub fn has_part(path: &Path, names: &[&str]) -> bool {
    path.iter().any(|part| names.iter().any(|name| part == *name))
}

/// Whether a package manager or a compiler's cache keeps the file.
pub fn is_dependency(path: &Path) -> bool {
    let is_systems = path.starts_with("/usr") && !path.starts_with("/usr/local");
    is_systems
        || has_part(path, &DEPENDENCIES)
        || has_part(path, &CACHES)
        || path.ancestors().any(|folder| folder.join("pyvenv.cfg").exists())
}
