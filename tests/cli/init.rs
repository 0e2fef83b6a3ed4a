//! `init` writes a suite that works as it is. `.ci/run` runs those that need more tools.

use serde_json::{Value, json};

use crate::support::{Running, Sandbox, each};

const MAIN: (&str, &str) = ("main.c", "int main(void) { return 0; }");

fn project(files: &[(&str, &str)]) -> Sandbox {
    let sandbox = Sandbox::new();
    files.iter().for_each(|(name, content)| sandbox.write(name, content));
    sandbox
}

/// The suite that `init` writes, which must be one that runproof accepts, and what it notes.
fn written(sandbox: &Sandbox) -> (Value, String) {
    let notes = sandbox.json("init")["notes"].to_string();
    sandbox.run("run no-such-benchmark").exits(2).says("no-such-benchmark");
    (toml::from_str(&sandbox.read("runproof.toml")).unwrap(), notes)
}

fn starter_measures(files: &[(&str, &str)], command: &str) {
    let sandbox = project(files);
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
        assert!(!sandbox.read("runproof.toml").contains("incremental"));
    }
}

#[test]
#[ignore = "needs Node"]
fn for_node() {
    starter_measures(
        &[
            ("package.json", r#"{ "name": "shop", "type": "module", "exports": "./shop.js" }"#),
            ("shop.js", ""),
        ],
        r#"node -e 'import("shop")'"#,
    );
}

#[test]
fn a_crates_own_benchmarks_gate_before_the_suite_is_committed() {
    // The time of a real benchmark would depend on the machine, so this one reports a constant.
    let bench = r#"macro_rules! benchmark_main { () => { fn main() {
        println!("test cost ... bench: {} ns/iter (+/- 0)", shop::COST);
    } } }
    benchmark_main!();"#;
    let manifest = "[package]\nname = 'shop'\nedition = '2024'\n[dev-dependencies]\nbencher.path = 'bencher'\n\
        [[bench]]\nname = 'cost'\nharness = false\n[workspace]";
    let sandbox = project(&[
        (".gitignore", "target\nCargo.lock\n"),
        ("Cargo.toml", manifest),
        ("src/lib.rs", "pub const COST: u32 = 100;"),
        ("benches/cost.rs", bench),
        ("bencher/Cargo.toml", "[package]\nname = 'bencher'\nedition = '2024'"),
        ("bencher/src/lib.rs", ""),
    ]);
    sandbox.commit();
    sandbox.run("init").exits(0).says("this project's benchmarks: shop/cost");
    sandbox.write("src/lib.rs", "pub const COST: u32 = 200;");
    sandbox.run("compare HEAD --no-explain").exits(4).says("cost");
}

#[test]
fn each_bench_of_a_workspace_gets_its_tool_and_its_features() {
    let member = "[package]\nname = 'core'\nedition = '2024'\n[features]\nslow = []\nnightly = []\n\
        [dev-dependencies]\ncriterion = '0.4'\ndivan = '0.1'\n\
        [[bench]]\nname = 'parse'\nharness = false\nrequired-features = ['slow']";
    let sandbox = project(&[
        (".gitignore", "Cargo.lock"),
        ("Cargo.lock", "version = 4"),
        ("Cargo.toml", "[workspace]\nmembers = ['core', 'cli']"),
        ("cli/Cargo.toml", "[package]\nname = 'cli'"),
        ("cli/src/main.rs", ""),
        ("perf/Cargo.toml", "[package]\nname = 'perf'\n[workspace]"),
        ("perf/benches/all.rs", "#![feature(test)]"),
        ("core/Cargo.toml", member),
        ("core/src/lib.rs", "#![cfg_attr(all(test, feature = \"nightly\"), feature(test))]"),
        ("core/src/hash.rs", "    #[bench]\r\n"),
        ("core/benches/own.rs", "// Not criterion_main!(all);\nfn main() {}"),
        ("core/benches/parse.rs", "criterion::criterion_main!(all);"),
        ("core/benches/sort/main.rs", "fn main() { divan::main() }"),
    ]);
    sandbox.commit();
    let (suite, notes) = written(&sandbox);
    assert_eq!(
        each(&suite["benchmark"], "name"),
        json!(["core/core", "core/parse", "core/sort", "perf/all"])
    );
    assert_eq!(each(&suite["benchmark"], "harness"), json!(["libtest", "criterion", "divan", "libtest"]));
    let build = "cargo bench -p core --features nightly,slow --no-run --lib --bench parse --bench sort\n\
        (cd perf && cargo bench -p perf --no-run --bench '*')\n";
    let expected = json!({ "command": build, "env": { "RUSTC_BOOTSTRAP": "1" }, "incremental": true });
    assert_eq!((&suite["build"], &suite["inputs"]), (&expected, &json!(["Cargo.lock"])));
    assert!(suite["benchmark"][1]["command"].to_string().contains("--measurement-time 1 "));
    assert!(notes.contains("own is left out"), "{notes}");
}

#[test]
fn go_packages_are_found_in_each_module_but_not_in_others_code() {
    let bench = "func BenchmarkA(b *testing.B) {}";
    let sandbox = project(&[
        ("go.mod", ""),
        ("a_test.go", &format!("//go:build !race && (linux || darwin)\n{bench}")),
        ("live/a_test.go", &format!("//go:build integration\n{bench}")),
        ("plain/a_test.go", "func TestA(t *testing.T) {}"),
        ("tools/go.mod", ""),
        ("tools/my lint/a_test.go", bench),
        ("vendor/other/a_test.go", bench),
    ]);
    let (suite, notes) = written(&sandbox);
    assert_eq!(each(&suite["benchmark"], "name"), json!(["go", "tools/my lint"]));
    let inner = &suite["benchmark"][1];
    assert!(
        inner["cwd"] == "tools" && inner["command"].as_str().unwrap().ends_with(" './my lint'"),
        "{inner}"
    );
    assert!(notes.contains("live/a_test.go is left out"), "{notes}");
}

#[test]
fn every_ecosystem_gives_its_benchmarks_and_what_git_lacks_is_an_input() {
    let sandbox = project(&[
        (".gitignore", ".venv\nnode_modules\n_version.py"),
        ("pyproject.toml", "[tool.pytest.ini_options]\naddopts = [\n  \"--cov\",\n]"),
        (".venv/pyvenv.cfg", ""),
        ("src/shop/__init__.py", ""),
        ("src/shop/_version.py", ""),
        ("tests/test_cart.py", "def test_add(\n    cart,\n    benchmark,\n): ..."),
        ("tests/test_other.py", "def test_benchmark_names(benchmark_names): ..."),
        ("package.json", "\u{feff}{ \"devDependencies\": { \"vitest\": \"catalog:\" } }"),
        ("node_modules/vitest/package.json", r#"{ "version": "3.2.4" }"#),
        ("web/package.json", "{}"),
        ("web/node_modules/left-pad/a.bench.js", "import 'vitest'"),
        ("web/vitest.config.ts", ""),
        ("web/a.bench.ts", "import { bench } from 'vitest'"),
    ]);
    sandbox.commit();
    let (suite, notes) = written(&sandbox);
    assert_eq!(suite["inputs"], json!([".venv", "src/shop/_version.py", "node_modules", "web/node_modules"]));
    let [python, node] = [0, 1].map(|at| suite["benchmark"][at]["command"].as_str().unwrap());
    assert!(
        python.starts_with(".venv/bin/python") && python.ends_with(".json tests/test_cart.py"),
        "{python}"
    );
    assert!(python.contains("-o addopts=") && notes.contains("Install pytest-benchmark in .venv"));
    assert_eq!(node, "../node_modules/.bin/vitest bench --run --outputJson=vitest-bench.json");
    assert!(suite["benchmark"][1]["cwd"] == "web" && suite["build"].is_null());
}

#[test]
fn a_node_package_is_installed_and_built_where_its_benchmarks_need_that() {
    let sandbox = project(&[
        (
            "package.json",
            r#"{ "name": "shop", "scripts": { "build": "tsc" }, "devDependencies": { "vitest": "^5.1.0" } }"#,
        ),
        ("pnpm-lock.yaml", ""),
        ("a.bench.ts", "import { test } from 'vitest'\nimport { add } from 'shop/cart'"),
    ]);
    let (suite, _) = written(&sandbox);
    assert_eq!(suite["build"], json!({ "command": "pnpm install --frozen-lockfile\npnpm run build\n" }));
    assert!(suite["benchmark"][0]["command"].to_string().contains("--reporter=json"));
}

#[test]
fn jmh_is_found_in_the_modules_that_maven_or_gradle_builds() {
    let source = "import org.openjdk.jmh.annotations.*;\nclass A { @Benchmark void a() {} }";
    let pom = "<profile><id>perf</id><modules><module>bench</module></modules></profile>";
    let maven = project(&[
        ("pom.xml", pom),
        ("bench/pom.xml", ""),
        ("bench/src/main/java/A.java", source),
        ("apart/pom.xml", ""),
        ("apart/src/main/java/A.java", source),
    ]);
    let (suite, notes) = written(&maven);
    assert_eq!(each(&suite["benchmark"], "results"), json!(["bench/target/jmh.json"]));
    assert!(suite["build"]["command"].to_string().contains("-am -pl bench -P perf"), "{suite}");
    assert!(notes.contains("in apart are left out"), "{notes}");

    let gradle = project(&[
        ("settings.gradle.kts", ""),
        ("gradlew", ""),
        ("lib/build.gradle.kts", "plugins { id(\"me.champeau.jmh\") }"),
        ("lib/src/jmh/java/A.java", source),
    ]);
    let (suite, _) = written(&gradle);
    assert_eq!(suite["build"], json!({ "command": "./gradlew --no-daemon -q -p lib clean jmhJar" }));
    assert!(suite["benchmark"][0]["command"].to_string().contains("java -jar lib/build/libs/*-jmh.jar"));
}

#[test]
#[ignore = "needs CMake"]
fn cmake_names_the_benchmarks_programs_from_a_copy_of_the_project() {
    let lists = "cmake_minimum_required(VERSION 3.14)\nproject(shop CXX)\noption(SHOP_BUILD_BENCHMARKS \"\" OFF)\n\
        file(WRITE ${CMAKE_SOURCE_DIR}/generated.h \"\")\nadd_executable(shop main.cc)\n\
        if(SHOP_BUILD_BENCHMARKS)\nadd_subdirectory(perf)\nendif()";
    let programs = "foreach(name sort)\nadd_executable(${name}_bench ${name}.cc)\nendforeach()";
    let sandbox = project(&[
        ("CMakeLists.txt", lists),
        ("main.cc", ""),
        ("perf/CMakeLists.txt", programs),
        ("perf/sort.cc", "void Sort(benchmark::State &state) {}"),
    ]);
    sandbox.commit();
    let (suite, _) = written(&sandbox);
    assert_eq!(suite["build"]["artifacts"], json!(["build-bench/perf/sort_bench"]));
    assert!(suite["build"]["command"].to_string().contains("-DSHOP_BUILD_BENCHMARKS=ON"));
    assert!(!sandbox.path("generated.h").exists() && !sandbox.path("build-bench").exists());

    std::fs::remove_file(sandbox.path("runproof.toml")).unwrap();
    sandbox.write("perf/CMakeLists.txt", "find_package(NoSuchLibrary REQUIRED)");
    sandbox.run("init").exits(0).says("NoSuchLibrary").says("placeholder");
}
