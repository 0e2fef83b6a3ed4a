//! `init` writes a suite that works as it is. `.ci/run` runs those that need more tools.

use crate::support::{Running, Sandbox};

const MAIN: (&str, &str) = ("main.c", "int main(void) { return 0; }");

fn starter_measures(files: &[(&str, &str)], command: &str) {
    let sandbox = Sandbox::new();
    files.iter().for_each(|(name, content)| sandbox.write(name, content));
    sandbox.run("init").exits(0).says("runproof run");
    let report =
        Running::start(sandbox.command("run -r 2 --json").env("CARGO_TARGET_DIR", sandbox.outside("shared")))
            .finish()
            .exits(0)
            .json();
    assert_eq!(report["results"][0]["command"], command);
}

#[test]
fn for_cargo() {
    let manifest = "[package]\nname = 'shop'\nversion = '0.1.0'\nedition = '2024'\n[workspace]";
    starter_measures(
        &[("Cargo.toml", manifest), ("src/main.rs", "fn main() {}")],
        "target/release/shop --help",
    );
}

#[test]
fn for_no_project_at_all() {
    starter_measures(&[], "ls -R");
}

#[test]
fn never_over_an_existing_suite() {
    let sandbox = Sandbox::with_suite("mine");
    sandbox.run("init").exits(2).says("already here");
    assert_eq!(sandbox.read("runproof.toml"), "mine");
}

#[test]
#[ignore = "needs make"]
fn for_make() {
    starter_measures(
        &[("Makefile", "APP = shop\nall: $(APP)\n$(APP): main.o\n\t$(CC) -o $@ $^\n"), MAIN],
        "./shop --help",
    );
}

#[test]
#[ignore = "needs CMake"]
fn for_cmake() {
    let lists =
        "cmake_minimum_required(VERSION 3.10)\nproject(shop C)\nadd_executable(${PROJECT_NAME} main.c)\n";
    starter_measures(&[("CMakeLists.txt", lists), MAIN], "build-bench/shop --help");
}

#[test]
#[ignore = "needs Python"]
fn for_python() {
    starter_measures(
        &[("pyproject.toml", ""), ("src/shop/__init__.py", "")],
        "env PYTHONPATH=src python3 -c 'import shop'",
    );
}

#[test]
fn a_makefile_is_only_read() {
    for (rules, command) in [
        ("BIN := bin\nAPP = $(BIN)/shop\n${APP}: a.c\n\tcc a.c -o $@", "./bin/shop --help"),
        ("shop: shop.o", "./shop --help"),
        ("a.o: a.c\n\tcc -c -o $@ a.c", "make --always-make"),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write("Makefile", format!("include config.mk\n{rules}\nconfig.mk:\n\techo >$@\n"));
        sandbox.write("config.mk", "# mine");
        sandbox.run("init").exits(0).says(&format!("command = \"{command}\""));
        assert_eq!(sandbox.read("config.mk"), "# mine");
    }
}
