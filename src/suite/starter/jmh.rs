//! What Maven and Gradle share: finding JMH's benchmarks, and running them briefly.

use std::path::Path;

use indexmap::IndexSet;
use journal::MicrobenchTool;

use super::project::{Project, text};
use super::recipe::Entry;
use crate::quoting::word;

/// The modules that have benchmarks. Each has one of these files.
pub fn modules<'a>(project: &'a Project, scripts: &[&str]) -> IndexSet<&'a Path> {
    let sources =
        project.files_with(r"\.(?:java|kt|scala|groovy)$", r"(?s)org\.openjdk\.jmh.*[@.]Benchmark\b");
    sources.into_iter().filter_map(|file| project.holder(file, scripts)).collect()
}

/// `java` starts JMH, and `output` is the module's build folder.
pub fn entry(module: &Path, java: &str, output: &str) -> Entry {
    let name = if text(module) == "." { "jmh".into() } else { text(module) };
    let results = text(&module.join(output).join("jmh.json"));
    // Without `-foe`, a benchmark that throws is left out in silence.
    let command = format!(
        "{java} -f 1 -wi 3 -w 200ms -i 3 -r 100ms -foe true -prof gc -rf json -rff {}",
        word(&results)
    );
    Entry { results: Some(results), ..Entry::of_tool(MicrobenchTool::Jmh, &name, &command) }
}
