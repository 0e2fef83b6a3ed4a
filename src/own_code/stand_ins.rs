//! Finds a compiled program that stands in for one that the sides should have built.
//!
//! No content links it to the changed source. So it must be the project's by its place or its name, and the
//! benchmark must use nothing of its own side in that language.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use journal::Reason;
use regex::Regex;

use super::kinds::{self, DEPENDENCIES, Product, has_part, is_dependency};
use super::outside::Findings;
use super::view::SideView;
use crate::trace::{FileState, Use};

const MANIFESTS: [&str; 6] =
    ["Cargo.toml", "go.mod", "pyproject.toml", "package.json", "CMakeLists.txt", "pom.xml"];

pub struct Unread {
    /// For each kind of product, a changed source of it that no benchmark reads.
    sources: HashMap<Product, PathBuf>,
    /// What the project calls itself.
    names: HashSet<String>,
    /// The names that those sources suggest. A system's program may have one by chance.
    likely_names: HashSet<String>,
}

impl Unread {
    pub fn new(side: &SideView, changed: &[PathBuf], in_use: &HashSet<PathBuf>) -> Self {
        let unread = changed.iter().filter(|path| !in_use.contains(*path) && !kinds::is_test_or_prose(path));
        let sources: Vec<(Product, PathBuf)> =
            unread.filter_map(|path| Some((Product::of_source(path)?, path.clone()))).collect();
        let suggested = |(_, source): &(Product, PathBuf)| {
            let command = source.parent().filter(|folder| folder.with_file_name("").ends_with("cmd"));
            let package = kinds::python_package(&side.root().join(source)).map(name_of);
            [name_of(source)].into_iter().chain(command.map(name_of)).chain(package)
        };
        let folders: HashSet<&Path> =
            sources.iter().flat_map(|(_, source)| source.ancestors().skip(1)).collect();
        let declared = folders.into_iter().flat_map(|folder| declared_names(&side.root().join(folder)));
        Self {
            names: declared.chain([name_of(side.checkout.repository.as_path())]).collect(),
            likely_names: sources.iter().flat_map(suggested).collect(),
            sources: sources.into_iter().collect(),
        }
    }

    pub fn check(&self, side: &SideView, other: &SideView, findings: &mut Findings) {
        if self.sources.is_empty() {
            return;
        }
        let own: HashSet<Product> = side
            .files_read()
            .filter(|(path, ..)| !side.is_installed(path))
            .filter_map(|(path, used, file)| {
                // JavaScript that was not built is source of its own.
                let product = Product::of(path, used)
                    .filter(|&kind| kind != Product::JavaScript || side.has_made(path, file));
                product.or(Product::of_source(path))
            })
            .collect();
        let found =
            side.files_read().filter(|(path, ..)| side.is_installed(path)).find_map(|(path, used, file)| {
                let product = Product::of(path, used).filter(|product| !own.contains(product))?;
                let source = self.sources.get(&product)?;
                (side.shares(other, path) && self.is_the_projects(side, path, used, file))
                    .then_some((path, source))
            });
        if let Some((path, source)) = found {
            let cause = format!(
                "both sides use {}, and neither uses a build of its own {}, which the revisions change",
                path.display(),
                source.display()
            );
            let remedy = "have [build] make the program beneath its own folder, and run it from there";
            findings.refuse(Reason::new("not-built", cause, remedy));
        }
    }

    fn is_the_projects(&self, side: &SideView, path: &Path, used: &Use, file: &FileState) -> bool {
        let in_users_tree = path.starts_with(side.checkout.repository.as_path());
        // Outside the checkout, only a file that has changed during the run has a digest.
        let is_made_once = file.digest.is_some() && !used.is_written;
        let package = path.ancestors().find(|folder| {
            let above = folder.parent().and_then(Path::file_name);
            above.is_some_and(|name| has_part(name.as_ref(), &DEPENDENCIES[..3]))
        });
        let name = name_of(package.unwrap_or(path));
        ((in_users_tree || is_made_once) && !is_dependency(path))
            || self.names.contains(&name)
            || (self.likely_names.contains(&name) && !kinds::is_systems(path))
    }
}

/// `libshop.so.1`, `Shop-1.2.jar` and `shop.c` are all `shop`.
fn name_of(path: &Path) -> String {
    static NAME: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"^(?:lib)?(.+?)(?:-\d.*|\..*)?$").expect("the pattern is fixed"));
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    NAME.replace(&name, "$1").replace('-', "_")
}

fn declared_names(folder: &Path) -> Vec<String> {
    static DECLARATION: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(
            r#"(?m)(?:^\s*"?name"?\s*[=:]\s*"|^module |^project\(\s*|^\s{0,4}<artifactId>)([\w@./-]+)"#,
        )
        .expect("the pattern is fixed")
    });
    let texts = MANIFESTS.iter().filter_map(|name| fs::read_to_string(folder.join(name)).ok());
    let names = |text: String| {
        DECLARATION.captures_iter(&text).map(|found| name_of(found[1].as_ref())).collect::<Vec<_>>()
    };
    texts.flat_map(names).collect()
}
