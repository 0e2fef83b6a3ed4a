//! Imports run one way: between the top-level modules in the order that `docs/architecture.md` gives, and
//! between the files of a module without a cycle.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use regex::Regex;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// A module's path, such as `["engine", "schedule", "batch"]`.
type Module = Vec<String>;

/// The text of each module, without its tests.
fn sources() -> BTreeMap<Module, String> {
    let src = Path::new(ROOT).join("src");
    let mut sources = BTreeMap::new();
    for file in walkdir::WalkDir::new(&src).into_iter().map(|entry| entry.unwrap().into_path()) {
        let name = file.strip_prefix(&src).unwrap().to_str().unwrap();
        if let Some(name) = name.strip_suffix(".rs")
            && !["lib", "main"].contains(&name)
        {
            let text = fs::read_to_string(&file).unwrap();
            let code = text.split("#[cfg(test)]\nmod tests").next().unwrap();
            sources.insert(name.trim_end_matches("/mod").split('/').map(Into::into).collect(), code.into());
        }
    }
    sources
}

/// The modules that each module names. One with children counts as using them all.
fn imports() -> BTreeMap<Module, BTreeSet<Module>> {
    let sources = sources();
    let path = Regex::new(r"\b((?:crate|super)(?:::\w+)*)(?:::\{([^}]*)\})?").unwrap();
    let mut imports = BTreeMap::new();
    for (module, text) in &sources {
        let is_child = |other: &&Module| other[..other.len() - 1] == module[..];
        let mut used: BTreeSet<Module> = sources.keys().filter(is_child).cloned().collect();
        for found in path.captures_iter(text).filter(|found| found[0].contains("::")) {
            for item in found.get(2).map_or("", |list| list.as_str().trim().trim_end_matches(',')).split(',')
            {
                let mut named = module.clone();
                for word in found[1].split("::").chain(item.trim().split("::")) {
                    match word {
                        "crate" => named.clear(),
                        "super" => drop(named.pop()),
                        _ => named.push(word.into()),
                    }
                }
                while !sources.contains_key(&named) && named.pop().is_some() {}
                used.insert(named);
            }
        }
        used.retain(|other| !other.is_empty() && other != module);
        imports.insert(module.clone(), used);
    }
    imports
}

#[test]
fn a_module_uses_only_those_listed_after_it() {
    let page = fs::read_to_string(Path::new(ROOT).join("docs/architecture.md")).unwrap();
    let rows =
        page.lines().filter(|line| line.starts_with("| `src/")).map(|row| row.split('|').nth(1).unwrap());
    let name = Regex::new(r"`src/(\w+)").unwrap();
    let order: Vec<String> =
        rows.flat_map(|cell| name.captures_iter(cell)).map(|found| found[1].into()).collect();
    let rank = |module: &Module| order.iter().position(|listed| *listed == module[0]).expect(&module[0]);
    for (module, used) in imports() {
        for other in used {
            assert!(rank(&other) >= rank(&module), "{module:?} uses {other:?}");
        }
    }
}

#[test]
fn no_files_import_each_other_in_a_cycle() {
    let mut left = imports();
    // What uses nothing that is left, or is used by nothing, is in no cycle.
    loop {
        let before = left.clone();
        left.retain(|module, used| {
            used.iter().any(|other| before.contains_key(other))
                && before.values().any(|all| all.contains(module))
        });
        if left.len() == before.len() {
            break;
        }
    }
    assert!(
        left.is_empty(),
        "a cycle among {:?}",
        left.keys().map(|module| module.join("/")).collect::<Vec<_>>()
    );
}
