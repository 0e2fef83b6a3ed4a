//! Runs each `runproof` command that the manual shows, page by page, in a small project.

use std::fs;
use std::path::Path;

use crate::support::Sandbox;

const SUITE: &str = r#"
threshold = "400%"
[[benchmark]]
name = "job"
command = "test ! -e trap || ./workload trapped 1; cat cost"
repetitions = 8
metrics.cost = { regex = '(\d+)', better = "lower", gate = true }
"#;

/// A project whose last commit made it slower, with one finished run.
fn project(root: &Path) -> Sandbox {
    let sandbox = Sandbox::with_suite(SUITE);
    sandbox.write("Makefile", "test:\n\ttrue\n");
    sandbox.write("app.c", "int main(void) { return 0; }\n");
    sandbox.write(".gitignore", "examples\n");
    sandbox.shell(&format!("seq 20000 >data; echo 10 >cost; cp -r '{}/examples' .", root.display())).exits(0);
    sandbox.commit();
    sandbox.shell("git tag v1.0; git switch -qc topic; echo 100 >cost; git commit -qam slow").exits(0);
    sandbox.json("run");
    sandbox
}

#[test]
#[ignore = "needs gzip, make and python3"]
fn each_command_in_the_manual_runs() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let pages = fs::read_dir(root.join("docs")).unwrap().map(|entry| entry.unwrap().path());
    for page in pages.chain([root.join("README.md")]).filter(|page| page.is_file()) {
        let (text, sandbox) = (fs::read_to_string(&page).unwrap(), project(root));
        let blocks = text.split("```sh\n").skip(1).filter_map(|rest| rest.split("```").next());
        // A line with a variable is part of a recipe, which `tests/recipes` runs.
        for line in blocks
            .flat_map(str::lines)
            .filter_map(|line| line.strip_prefix("runproof "))
            .filter(|line| !line.contains('$'))
        {
            let verb = line.split(' ').next().unwrap();
            match verb {
                "init" => sandbox.remove("runproof.toml"),
                "resume" => sandbox.crash("run"),
                _ => {}
            }
            let done = sandbox.shell(&format!("exec $RUNPROOF {line}"));
            assert!(
                done.code == 0 || (verb, done.code) == ("compare", 4),
                "{}: {line}\n{done:?}",
                page.display()
            );
            sandbox.write("runproof.toml", SUITE);
        }
    }
}
