//! Changes the variables that would lead a side into the user's tree, or into a folder that both sides share.

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{env, fs};

use journal::{Checkout, OsText, Place};

/// Search paths whose names do not end in `PATH`.
const LIBRARY_PATHS: [&str; 6] = ["PERL5LIB", "PERLLIB", "RUBYLIB", "R_LIBS", "LD_PRELOAD", "ERL_LIBS"];
/// Here the user's own entry stays behind the side's, since it may also hold ignored tools and libraries.
const WITH_FALLBACK: [&str; 2] = ["PATH", "LD_LIBRARY_PATH"];
/// The variables that move a tool's build folder, each with the tool's default.
const BUILD_FOLDERS: [(&str, &str); 6] = [
    ("CARGO_TARGET_DIR", "target"),
    ("CARGO_BUILD_TARGET_DIR", "target"),
    ("CARGO_BUILD_BUILD_DIR", "target"),
    ("UV_PROJECT_ENVIRONMENT", ".venv"),
    ("MIX_BUILD_ROOT", "_build"),
    ("KBUILD_OUTPUT", "build"),
];

/// A build folder that is named by an absolute path, and the side's own that takes its place.
pub struct SharedFolder {
    variable: &'static str,
    pub shared: PathBuf,
    pub own: PathBuf,
}

/// The place in which a side's command really runs. It depends on what exists in the checkout now.
pub fn place(checkout: Option<&Checkout>, planned: &Place) -> Place {
    let mut place = planned.clone();
    let Some(checkout) = checkout else { return place };
    let inherited = env::vars_os().map(|(name, _)| OsText::from(name));
    for name in inherited.chain(planned.env.iter().map(|(name, _)| name.clone())) {
        let name = name.to_string();
        if (name.ends_with("PATH") || LIBRARY_PATHS.contains(&name.as_str()))
            && let Some(redirected) =
                value(planned, &name).and_then(|list| search_path(checkout, &name, &list))
        {
            set(&mut place, &name, redirected);
        }
    }
    let editable = checkout.python_path.iter().map(|folder| checkout.path.as_path().join(folder.as_path()));
    let editable: Vec<PathBuf> = editable.filter(|folder| folder.exists()).collect();
    if !editable.is_empty() {
        let earlier =
            value(&place, "PYTHONPATH").filter(|list| !list.is_empty()).map(OsString::into_encoded_bytes);
        let entries = earlier.into_iter().chain(editable.into_iter().map(|folder| OsText::from(folder).0));
        set(&mut place, "PYTHONPATH", OsText(entries.collect::<Vec<_>>().join(&b':')));
    }
    for SharedFolder { variable, own, .. } in shared_folders(checkout, planned) {
        set(&mut place, variable, own.into());
    }
    place
}

/// What a command in this place would see.
pub fn value(place: &Place, name: &str) -> Option<OsString> {
    let declared = place.env.iter().find(|(declared, _)| declared.0 == name.as_bytes());
    let inherited = || if place.scrubs(name.as_bytes()) { None } else { env::var_os(name) };
    declared.map(|(_, value)| value.as_os_str().to_owned()).or_else(inherited)
}

fn set(place: &mut Place, name: &str, value: OsText) {
    place.env.retain(|(declared, _)| declared.0 != name.as_bytes());
    place.env.push((name.into(), value));
}

/// The same place in the checkout, for a path in the user's tree.
fn counterpart(checkout: &Checkout, path: &Path) -> Option<PathBuf> {
    let existing = path
        .ancestors()
        .find_map(|above| Some((above, above.is_absolute().then(|| above.canonicalize().ok())??)));
    let (above, resolved) = existing?;
    let within = resolved.strip_prefix(checkout.repository.as_path()).ok()?;
    Some(checkout.path.as_path().join(within).join(path.strip_prefix(above).ok()?).components().collect())
}

/// `None` if no entry leads into the user's tree.
fn search_path(checkout: &Checkout, name: &str, list: &OsString) -> Option<OsText> {
    let separator = if name.starts_with("LUA_") { b';' } else { b':' };
    let mut entries: Vec<Vec<u8>> = Vec::new();
    for entry in list.as_bytes().split(|&byte| byte == separator) {
        // An entry of Java or Lua may end in a pattern.
        let exists = |own: &PathBuf| {
            let is_pattern =
                |part: &&Path| part.as_os_str().as_bytes().iter().any(|byte| b"*?".contains(byte));
            own.ancestors().find(|part| !is_pattern(part)).is_some_and(Path::exists)
        };
        let own = counterpart(checkout, OsText(entry.into()).as_path()).filter(exists);
        let keeps_entry = own.is_none() || WITH_FALLBACK.contains(&name);
        entries
            .extend(own.map(|own| OsText::from(own).0).into_iter().chain(keeps_entry.then(|| entry.into())));
    }
    Some(OsText(entries.join(&separator))).filter(|redirected| redirected.0 != list.as_bytes())
}

pub fn shared_folders(checkout: &Checkout, place: &Place) -> Vec<SharedFolder> {
    let own_folder = checkout.path.as_path().join(checkout.folder.as_path());
    let shared = |(variable, default): (&'static str, &str)| {
        let named = PathBuf::from(value(place, variable).or_else(|| cargo_setting(place, variable))?);
        // A relative one may lead out of the checkout, to a folder beside both.
        let is_shared =
            named.is_absolute() || named.starts_with("..") || named.starts_with("{cargo-cache-home}");
        let own = counterpart(checkout, &named).unwrap_or_else(|| own_folder.join(default));
        is_shared.then(|| SharedFolder { variable, shared: named.canonicalize().unwrap_or(named), own })
    };
    BUILD_FOLDERS.into_iter().filter_map(shared).collect()
}

/// What Cargo's configuration files give for a setting that this variable overrides, as Cargo would resolve it.
fn cargo_setting(place: &Place, variable: &str) -> Option<OsString> {
    let key = variable.strip_prefix("CARGO_BUILD_")?.to_lowercase().replace('_', "-");
    let home =
        value(place, "CARGO_HOME").map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(".cargo")));
    let mut folders = place.folder.as_path().ancestors().map(|folder| folder.join(".cargo")).chain(home);
    folders.find_map(|folder| {
        let text = fs::read_to_string(folder.join("config.toml"))
            .or_else(|_| fs::read_to_string(folder.join("config")));
        let table: toml::Table = text.ok()?.parse().ok()?;
        let named = table.get("build")?.get(&key)?.as_str()?;
        // One that is relative to the project's own configuration is each side's own already.
        let is_own = !named.starts_with(['/', '.', '{']) && folder.with_file_name("Cargo.toml").exists();
        Some(if is_own || named.starts_with('{') {
            named.into()
        } else {
            folder.with_file_name(named).into()
        })
    })
}
