//! Runs each command that the manual shows, page by page, in a small project.

use std::fs;
use std::path::{Path, PathBuf};

use crate::support::{COST_SUITE, Sandbox};

/// Commands that need more than a sandbox: how each starts, and the script that runs it.
const ELSEWHERE: [(&str, &str); 7] = [
    ("cargo run --release", ".ci/run"),
    ("cargo test --workspace", ".ci/run"),
    ("cargo install", "tests/install/run.sh"),
    ("systemctl", "tests/recipes/systemd.sh"),
    ("job=$(sbatch", "tests/recipes/slurm.sh"),
    ("NIGHT=$job sbatch", "tests/recipes/slurm.sh"),
    ("runproof import \"/shared", "tests/recipes/slurm.sh"),
];

fn pages() -> impl Iterator<Item = PathBuf> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let docs = fs::read_dir(root.join("docs")).unwrap().map(|entry| entry.unwrap().path());
    docs.chain([root.join("README.md")]).filter(|page| page.extension() == Some("md".as_ref()))
}

fn suite() -> String {
    COST_SUITE.replace("cat out", "test ! -e trap || ./workload trapped 1; cat out")
}

/// A project in `~/shop` whose last commit made it slower, with one finished run.
fn project(root: &Path) -> Sandbox {
    let sandbox = Sandbox::with_suite(&suite());
    sandbox.write("Makefile", "test:\n\ttrue\n");
    sandbox.write("app.c", "int main(void) { return 0; }\n");
    sandbox.write(".gitignore", "examples\nrecipes\nout\n");
    let files = format!("cp -r '{0}/examples' '{0}/recipes' .", root.display());
    sandbox.shell(&format!("seq 20000 >data; tar cf big.tar data; echo 10 >cost; {files}")).exits(0);
    sandbox.commit();
    let history = "git tag v1.0; git switch -qc topic --track main; echo 100 >cost; git commit -qam slow";
    let home = "ln -s work ../shop; mkdir -p ../.cargo/bin; ln -s $RUNPROOF ../.cargo/bin/runproof";
    sandbox.shell(&format!("{history}; {home}")).exits(0);
    sandbox.json("run");
    sandbox
}

/// The lines of shell blocks, the prompts of transcripts, and the commands of crontabs.
fn commands(page: &str) -> Vec<&str> {
    let blocks = page.split("```").skip(1).step_by(2).filter_map(|block| block.split_once('\n'));
    let lines = blocks.flat_map(|(language, block)| block.lines().map(move |line| (language, line)));
    let command = |(language, line): (&str, &str)| match language {
        "sh" => Some(0),
        "console" => line.starts_with("$ ").then_some(2),
        "crontab" => line.match_indices(' ').nth(4).map(|(at, _)| at + 1),
        _ => None,
    };
    lines.filter_map(|shown| Some(&shown.1[command(shown)?..])).collect()
}

#[test]
#[ignore = "needs gzip, xz, zstd, make and python3"]
fn each_command_in_the_manual_runs() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    for page in pages() {
        let text = fs::read_to_string(&page).unwrap();
        let sandbox = project(root);
        for line in commands(&text) {
            if let Some((_, script)) = ELSEWHERE.iter().find(|(start, _)| line.starts_with(start)) {
                assert!(root.join(script).exists(), "{script}");
                continue;
            }
            let verb = line.split(' ').nth(1).unwrap();
            match verb {
                "init" => sandbox.remove("runproof.toml"),
                "resume" => sandbox.crash("run"),
                _ => {}
            }
            let done = sandbox.shell(&format!("HOME=$(dirname \"$PWD\"); PATH=~/.cargo/bin:$PATH; {line}"));
            assert!(
                done.code == 0 || (verb, done.code) == ("compare", 4),
                "{}: {line}\n{done:?}",
                page.display()
            );
            sandbox.write("runproof.toml", suite());
        }
    }
}

#[test]
fn each_link_in_the_manual_leads_somewhere() {
    let link = regex::Regex::new(r"\]\(([^)#]*)(?:#([^)]+))?\)").unwrap();
    let anchor = |heading: &str| {
        heading.trim_start_matches(['#', ' ']).to_lowercase().replace(' ', "-").replace(['`', '[', ']'], "")
    };
    for page in pages() {
        for found in link.captures_iter(&fs::read_to_string(&page).unwrap()) {
            let target = if found[1].is_empty() { page.clone() } else { page.with_file_name(&found[1]) };
            let has = |wanted: &str| {
                fs::read_to_string(&target)
                    .unwrap()
                    .lines()
                    .any(|line| line.starts_with('#') && anchor(line) == wanted)
            };
            assert!(
                target.exists() && found.get(2).is_none_or(|wanted| has(wanted.as_str())),
                "{}: {}",
                page.display(),
                &found[0]
            );
        }
    }
}

#[test]
fn the_manuals_whole_answer_is_admitted() {
    let page = fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("docs/workers.md")).unwrap();
    let shown = page.split("```json").find(|block| block.contains("\"iterations\"")).unwrap();
    let mut answer: serde_json::Value = serde_json::from_str(shown.split("```").next().unwrap()).unwrap();
    for (key, filled_in) in [("run_id", "@RUN@"), ("source_sha256", "@SOURCE@"), ("pid", "@PID@")] {
        answer[key] = filled_in.into();
    }
    let files = r"rm -r stores/*; mkdir stores/measured-0; printf '1\n2\n' >stores/measured-0/rows.txt";
    let sandbox = Sandbox::with_worker(&answer, files, "");
    let suite = "benchmark = [{ name = 'shop', worker = true, command = './answer', warmups = 0, repetitions = 1 }]
        worker = { dimensions.rows = { default = 2, min = 1, max = 9 }, operations.insert = 'rows', min_timed_share = 0 }";
    sandbox.write("runproof.toml", suite);
    sandbox.json("run");
}
