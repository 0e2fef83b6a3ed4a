//! Writes a first suite that works, from what a project's own files say. The project is never changed.
//!
//! Each ecosystem has a file with two recipes: one for the benchmarks that the project has, and a placeholder.

mod cargo;
mod cmake;
mod go;
mod gradle;
mod jmh;
mod make;
mod maven;
mod node;
mod project;
mod python;
mod recipe;

use std::path::Path;

use clap::ValueEnum;
use project::Project;
use recipe::{Entry, Recipe};

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Kind {
    Cargo,
    Go,
    Cmake,
    Maven,
    Gradle,
    Python,
    Node,
    Make,
    /// No build, and a command to replace
    Plain,
}

impl Kind {
    /// By the most telling file at the top of the project.
    fn of(project: &Project) -> Self {
        let signs: [(Self, &[&str]); 8] = [
            (Self::Cargo, &["Cargo.toml"]),
            (Self::Go, &["go.mod", "go.work"]),
            (Self::Cmake, &["CMakeLists.txt"]),
            (Self::Maven, &["pom.xml"]),
            (Self::Gradle, &gradle::SCRIPTS),
            (Self::Python, &["pyproject.toml", "setup.py"]),
            (Self::Node, &["package.json"]),
            (Self::Make, &make::MAKEFILES),
        ];
        let found = signs.into_iter().find(|(_, files)| files.iter().any(|file| project.has(file)));
        let otherwise = || if python::has_modules(project) { Self::Python } else { Self::Plain };
        found.map_or_else(otherwise, |(kind, _)| kind)
    }

    fn benchmarks(self, project: &Project) -> Recipe {
        match self {
            Self::Cargo => cargo::benchmarks(project),
            Self::Go => go::benchmarks(project),
            Self::Cmake => cmake::benchmarks(project),
            Self::Maven => maven::benchmarks(project),
            Self::Gradle => gradle::benchmarks(project),
            Self::Python => python::benchmarks(project),
            Self::Node => node::benchmarks(project),
            Self::Make | Self::Plain => Recipe::default(),
        }
    }

    fn placeholder(self, project: &Project) -> Recipe {
        match self {
            Self::Cargo => cargo::placeholder(project),
            Self::Go => go::placeholder(project),
            Self::Cmake => cmake::placeholder(project),
            Self::Maven => maven::placeholder(project),
            Self::Gradle => gradle::placeholder(project),
            Self::Python => python::placeholder(project),
            Self::Node => node::placeholder(project),
            Self::Make => make::placeholder(project),
            Self::Plain => Recipe::of(Entry::task("example", "ls -R")),
        }
    }
}

pub struct Starter {
    pub text: String,
    /// The names of the benchmarks that run the project's own. With none, the suite holds a placeholder.
    pub found: Vec<String>,
    /// What was left out, or is still to do.
    pub notes: Vec<String>,
}

/// Without a kind, it takes the benchmarks of every ecosystem that the project uses, in any of its folders.
pub fn starter(kind: Option<Kind>, folder: &Path) -> Starter {
    let project = Project::new(folder);
    let kinds = kind.map_or_else(|| Kind::value_variants().to_vec(), |kind| vec![kind]);
    let mut recipe = Recipe::default();
    kinds.iter().for_each(|kind| recipe.absorb(kind.benchmarks(&project)));
    let found: Vec<String> = recipe.entries.iter().map(|entry| entry.name.clone()).collect();
    if found.is_empty() {
        recipe.absorb(kind.unwrap_or_else(|| Kind::of(&project)).placeholder(&project));
    }
    Starter { text: recipe.suite(&project.name()), found, notes: recipe.notes }
}
