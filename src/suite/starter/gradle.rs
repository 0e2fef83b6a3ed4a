//! Gradle projects, with the JMH plugin.

use std::path::Path;

use super::jmh;
use super::project::{Project, pattern, text};
use super::recipe::{Entry, Recipe};
use crate::quoting::word;

pub const SCRIPTS: [&str; 4] = ["build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"];
const UNTRACKED: [&str; 3] = ["gradle.properties", "local.properties", "gradle/wrapper/gradle-wrapper.jar"];

/// A daemon would outlive the build, and compete with what is measured.
fn gradle(project: &Project) -> &'static str {
    if project.has("gradlew") { "./gradlew --no-daemon -q" } else { "gradle --no-daemon -q" }
}

pub fn benchmarks(project: &Project) -> Recipe {
    let mut recipe = Recipe { inputs: project.untracked(UNTRACKED), ..Recipe::default() };
    let has_plugin = |module: &Path| {
        let applies = pattern(r"me\.champeau\.(?:gradle\.)?jmh|plugins\.jmh|\bjmhJar\b");
        // A convention of the project's own may apply it, and then only its folder tells.
        project.has(module.join("src/jmh"))
            || SCRIPTS.iter().any(|name| applies.is_match(&project.read(module.join(name))))
    };
    for module in jmh::modules(project, &SCRIPTS) {
        if !has_plugin(module) {
            let place = text(module);
            recipe.notes.push(format!(
                "The benchmarks in {place} are left out: it lacks the plugin me.champeau.jmh."
            ));
            continue;
        }
        // By its folder, since the project may have any name. `clean` removes the jar of another version.
        recipe.build.push(format!("{} -p {} clean jmhJar", gradle(project), word(text(module))));
        let java = format!("java -jar {}/*-jmh.jar", word(module.join("build/libs")));
        recipe.entries.push(jmh::entry(module, &java, "build"));
    }
    recipe
}

pub fn placeholder(project: &Project) -> Recipe {
    let gradle = gradle(project);
    let tests = Entry::task("tests", &format!("{gradle} --offline --no-build-cache cleanTest test"));
    Recipe {
        inputs: project.untracked(UNTRACKED),
        ..Recipe::of(tests).built_by(&[&format!("{gradle} clean test")])
    }
}
