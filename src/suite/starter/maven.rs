//! Maven projects, with JMH.

use std::path::Path;

use super::jmh;
use super::project::{Project, captures, relative, text};
use super::recipe::{Entry, Recipe};
use crate::quoting::word;

const POM: &str = "pom.xml";

fn maven(project: &Project) -> &'static str {
    if project.has("mvnw") { "./mvnw -B -q" } else { "mvn -B -q" }
}

/// The class path serves whether or not a module makes a jar of everything, and for benchmarks among its tests.
pub fn benchmarks(project: &Project) -> Recipe {
    let mut recipe = Recipe::default();
    let mut selected = Vec::new();
    let mut profiles = Vec::new();
    for module in jmh::modules(project, &[POM]) {
        let Some(needed) = profiles_for(project, module) else {
            recipe.notes.push(format!(
                "The benchmarks in {} are left out: no {POM} lists it as a module.",
                text(module)
            ));
            continue;
        };
        profiles.extend(needed.into_iter().map(|id| format!(" -P {}", word(id))));
        selected.push(text(module));
        let target = word(module.join("target"));
        let java = format!(
            "java -cp {target}/test-classes:{target}/classes:\"$(cat {target}/jmh.classpath)\" org.openjdk.jmh.Main"
        );
        recipe.entries.push(jmh::entry(module, &java, "target"));
    }
    // In one reactor, modules use each other's builds, and none from the local repository, which both sides share.
    let selection =
        if selected == ["."] { String::new() } else { format!(" -am -pl {}", word(selected.join(","))) };
    recipe.build.push(format!(
        "{}{selection}{} -DskipTests clean package dependency:build-classpath -Dmdep.outputFile=target/jmh.classpath",
        maven(project),
        profiles.concat()
    ));
    recipe
}

/// The profiles that make the module part of the build. `None` if it is no part of it.
fn profiles_for(project: &Project, module: &Path) -> Option<Vec<String>> {
    if text(module) == "." {
        return Some(Vec::new());
    }
    module.ancestors().skip(1).find_map(|parent| {
        let lists = |xml: &str| {
            let modules = captures(xml, r"<module>\s*(?:\./)?(.*?)(?:/pom\.xml)?\s*</module>");
            modules.iter().any(|listed| Path::new(listed) == relative(parent, module))
        };
        let pom = Some(project.read(parent.join(POM))).filter(|pom| lists(pom))?;
        let profile =
            captures(&pom, r"(?s)<profile>(.*?)</profile>").into_iter().find(|profile| lists(profile));
        let id = profile.and_then(|profile| captures(&profile, r"<id>\s*(.*?)\s*</id>").into_iter().next());
        Some(profiles_for(project, parent)?.into_iter().chain(id).collect())
    })
}

pub fn placeholder(project: &Project) -> Recipe {
    let maven = maven(project);
    let mains = project.files_with(r"^src/main/java/.*\.java$", r"static\s+void\s+main\s*\(");
    // With dependencies, the class path is Maven's to work out.
    let pom = project.read(POM);
    let stands_alone = captures(&pom, "(<dependency>)").len() == captures(&pom, r"(<scope>\s*test)").len();
    match mains.first().and_then(|file| file.strip_prefix("src/main/java").ok()) {
        Some(file) if stands_alone => {
            let class = text(&file.with_extension("")).replace('/', ".");
            Recipe::of(Entry::start_up(&format!("java -cp target/classes {}", word(&class))))
                .built_by(&[&format!("{maven} clean compile")])
                .making("target/classes")
        }
        _ => Recipe::of(Entry::task("tests", &format!("{maven} -o test")))
            .built_by(&[&format!("{maven} clean test")]),
    }
}
