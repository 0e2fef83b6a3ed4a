//! Imports between the top-level modules run one way, in the order that `docs/architecture.md` gives.

use std::fs;
use std::path::Path;

use regex::Regex;

#[test]
fn a_module_uses_only_those_listed_after_it() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let page = fs::read_to_string(root.join("docs/architecture.md")).unwrap();
    let rows =
        page.lines().filter(|line| line.starts_with("| `src/")).map(|row| row.split('|').nth(1).unwrap());
    let (name, path) = (Regex::new(r"`src/(\w+)").unwrap(), Regex::new(r"crate::(\w+|\{[^}]*\})").unwrap());
    let order: Vec<String> =
        rows.flat_map(|cell| name.captures_iter(cell)).map(|found| found[1].into()).collect();
    let rank = |module: &str| order.iter().position(|listed| listed == module).expect(module);

    for file in walkdir::WalkDir::new(root.join("src")).into_iter().map(|entry| entry.unwrap().into_path()) {
        let top = Path::new(file.strip_prefix(root).unwrap().iter().nth(1).unwrap_or_default());
        let module = top.file_stem().unwrap_or_default().to_str().unwrap();
        if file.extension() != Some("rs".as_ref()) || ["lib", "main"].contains(&module) {
            continue;
        }
        for found in path.captures_iter(&fs::read_to_string(&file).unwrap()) {
            for used in found[1].trim_matches(['{', '}']).split(',').map(str::trim) {
                assert!(rank(used) >= rank(module), "{} uses {used}", file.display());
            }
        }
    }
}
