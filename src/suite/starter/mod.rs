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

use project::Project;
use recipe::{Entry, Recipe};

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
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
    /// Those whose files are at the top of the project, the most telling first.
    fn all_of(project: &Project) -> Vec<Self> {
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
        let found = signs.into_iter().filter(|(_, files)| files.iter().any(|file| project.has(file)));
        let mut kinds: Vec<Self> = found.map(|(kind, _)| kind).collect();
        if !kinds.contains(&Self::Python) && python::is_used(project) {
            kinds.push(Self::Python);
        }
        kinds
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

/// Without a kind, it takes the benchmarks of every ecosystem that the project uses.
pub fn starter(kind: Option<Kind>, folder: &Path) -> Starter {
    let project = Project::new(folder);
    let kinds = kind.map_or_else(|| Kind::all_of(&project), |kind| vec![kind]);
    let mut recipe = Recipe::default();
    kinds.iter().for_each(|kind| recipe.absorb(kind.benchmarks(&project)));
    let found: Vec<String> = recipe.entries.iter().map(|entry| entry.name.clone()).collect();
    if found.is_empty() {
        recipe.absorb(kinds.first().unwrap_or(&Kind::Plain).placeholder(&project));
    }
    Starter { text: recipe.suite(&project.name()), found, notes: recipe.notes }
}
