//! What the HTML pages say. `tests/pages.py` checks how they look and work in a browser.

use std::fs;

use regex::Regex;

use crate::support::nights::{project, suite};
use crate::support::{CLOCK, Sandbox};

/// The text of each element with this start tag, up to its first end tag.
fn texts(page: &str, start: &str) -> Vec<String> {
    let name = start.split(' ').next().unwrap();
    let elements = Regex::new(&format!("(?s)<{}(?: [^>]*)?>(.*?)</{name}>", regex::escape(start))).unwrap();
    let tags = Regex::new(r"(?:<[^>]*>|\s)+").unwrap();
    elements.captures_iter(page).map(|found| tags.replace_all(&found[1], " ").trim().into()).collect()
}

fn history(sandbox: &Sandbox) -> String {
    sandbox.run("history --format html").exits(0).stdout.clone()
}

fn report(sandbox: &Sandbox, format: &str) -> String {
    sandbox.run(&format!("report --format {format}")).exits(0).stdout.clone()
}

fn open_regressions(page: &str) -> Vec<String> {
    texts(page, "article")
}

/// The title and the heading say the same, and only a pass is green.
#[track_caller]
fn assert_opens_with(page: &str, start: &str) {
    let [title, heading] = ["title", "h1"].map(|tag| texts(page, tag).swap_remove(0));
    assert!(title.starts_with(&heading) && heading.starts_with(start), "{title}\n{heading}");
    assert!(start.starts_with("Passed") || !page.contains("\"banner good\""), "{heading}");
}

fn started() -> Sandbox {
    let sandbox = project();
    sandbox.commit();
    sandbox.night("", "", 0);
    sandbox
}

#[test]
fn regressions_are_open_once_each_and_newest_first_until_they_are_mended_or_accepted() {
    let sandbox = started();
    assert_opens_with(&history(&sandbox), "Passed");
    let commits = ["2000", "2000", "6000"].map(|cost| {
        let commit = sandbox.costs(cost);
        sandbox.night("", "", 4);
        commit
    });
    let page = history(&sandbox);
    assert_opens_with(&page, "Regressed: job");
    let [newer, older] = &open_regressions(&page)[..] else { panic!("{:?}", open_regressions(&page)) };
    assert!(newer.contains("+200%") && newer.contains(&commits[2][..10]), "{newer}");
    assert!(older.contains("+100%") && older.contains(&commits[0][..10]), "{older}");

    sandbox.costs("2000");
    sandbox.night("", "", 4);
    let page = history(&sandbox);
    let [left] = &open_regressions(&page)[..] else { panic!("{:?}", open_regressions(&page)) };
    assert!(left.contains(&commits[0][..10]) && page.contains("Mended on"), "{left}");

    // The command on the page is all that it takes.
    let command = Regex::new("runproof (acknowledge .*? WHY)").unwrap().captures(left).unwrap();
    sandbox.run(&command[1]).exits(0);
    let page = history(&sandbox);
    assert_opens_with(&page, "Regressed: job got worse, which has since been accepted");
    assert!(open_regressions(&page).is_empty() && page.contains("Accepted: “WHY”"));
    sandbox.night("", "", 0);
    assert_opens_with(&history(&sandbox), "Passed: the gate found no regression");
}

#[test]
fn one_commit_is_one_regression_and_marks_only_what_it_changed() {
    let sandbox = Sandbox::with_suite(
        "[[benchmark]]\nname = 'job'\ncommand = 'cat costs'\nharness = 'go'\nrepetitions = 3\nwarmups = 0",
    );
    for (cost, exit) in [(100, 0), (100, 0), (300, 4)] {
        sandbox.write(
            "costs",
            format!("BenchmarkA 1 {cost} ns/op\nBenchmarkB 1 {cost} ns/op\nBenchmarkC 1 5 ns/op\n"),
        );
        sandbox.commit();
        sandbox.night("", "", exit);
    }
    let page = history(&sandbox);
    let [only] = &open_regressions(&page)[..] else { panic!("{:?}", open_regressions(&page)) };
    assert!(
        only.contains("BenchmarkA") && only.contains("BenchmarkB") && !only.contains("BenchmarkC"),
        "{only}"
    );
    let marked: Vec<bool> =
        page.split("data-name=").skip(1).map(|row| row.contains("<g class=\"bad\"")).collect();
    assert_eq!(marked, [true, true, false]);
}

#[test]
fn a_night_that_crashed_failed_or_is_damaged_is_no_all_clear_whatever_ran_by_day() {
    let sandbox = started();
    sandbox.crash("run --check-history");
    sandbox.json("run");
    let page = history(&sandbox);
    assert_opens_with(&page, "Crashed");
    assert!(page.contains("runproof resume") && texts(&page, "header")[0].contains("1 of the last 2 nights"));

    sandbox.remove("cost");
    sandbox.commit();
    sandbox.night("", "", 1);
    assert_opens_with(&history(&sandbox), "Failed");

    sandbox.costs("1000");
    let folder = sandbox.folder_of(&sandbox.night("", "", 0));
    assert_opens_with(&history(&sandbox), "Passed");
    fs::remove_dir_all(sandbox.store().join("index")).unwrap();
    ["summary.json", "journal.redb"].iter().for_each(|name| fs::write(folder.join(name), "torn").unwrap());
    let page = history(&sandbox);
    assert_opens_with(&page, "Failed");
    assert!(texts(&page, "h1")[0].contains("is damaged"));
}

#[test]
fn no_night_an_old_one_or_a_part_of_one_is_no_all_clear() {
    let sandbox = project();
    sandbox.commit();
    assert_opens_with(&history(&sandbox), "Not checked: there is no run");
    sandbox.night(&format!("LD_PRELOAD={} CLOCK_OFFSET=-500000", CLOCK.display()), "", 0);
    sandbox.json("run");
    assert_opens_with(&history(&sandbox), "Not checked: no night has run since");

    // The suite's one benchmark falls to one of the shards.
    sandbox.night("", "--shard 2/2 --night monday", 0);
    assert_opens_with(&history(&sandbox), "Failed: shard 1 is missing");
    sandbox.night("", "--shard 1/2 --night monday", 0);
    assert_opens_with(&history(&sandbox), "Passed");

    let by_day = project();
    by_day.commit();
    by_day.json("run");
    assert_opens_with(&history(&by_day), "Not checked: no night has run yet");
}

#[test]
fn one_suites_pass_does_not_hide_anothers_failure() {
    let sandbox = project();
    sandbox.write("other.toml", suite().replace("cp cost out", "false"));
    sandbox.commit();
    sandbox.night("", "--suite other.toml", 1);
    sandbox.night("", "", 0);
    assert_opens_with(&history(&sandbox), "Failed");
}

#[test]
fn the_folder_has_a_page_behind_every_link_and_keeps_those_of_pruned_runs() {
    let sandbox = started();
    sandbox.costs("2000");
    let regressed = sandbox.night("", "", 4);
    sandbox.crash("run --check-history");
    sandbox.run("history --output-dir ../site").exits(0);
    let path = format!("runs/{}.html", regressed["run_id"].as_str().unwrap());
    let whole = sandbox.read(&format!("../site/{path}"));
    assert_opens_with(&whole, "Regressed");
    assert!(whole.contains("href=\"../index.html\""));

    sandbox.run("prune --keep 1").exits(0);
    let links = Regex::new("href=\"(runs/[^\"]*)").unwrap();
    for folder in ["../site", "../fresh"] {
        sandbox.run(&format!("history --output-dir {folder}")).exits(0);
        let index = sandbox.read(&format!("{folder}/index.html"));
        let links: std::collections::HashSet<_> =
            links.captures_iter(&index).map(|link| link[1].to_owned()).collect();
        assert!(
            links.len() == 3 && links.iter().all(|link| sandbox.path(folder).join(link).exists()),
            "{links:?}"
        );
    }
    assert_eq!(sandbox.read(&format!("../site/{path}")), whole);
    assert_opens_with(&sandbox.read(&format!("../fresh/{path}")), "Regressed");

    sandbox.run("history --format html -o ../site").exits(2).says("--output-dir");
    sandbox.run("history --format json --output-dir ../site").exits(2).says("HTML");
    sandbox.run("history --output-dir cost").exits(2).says("cost");
}

#[test]
fn a_bisection_has_its_commits_in_order_and_keeps_its_doubts() {
    let sandbox = project();
    let commit = |cost: &str| {
        if cost.is_empty() {
            sandbox.shell("rm -f cost").exits(0);
        } else {
            sandbox.write("cost", cost);
        }
        sandbox.commit()
    };
    let commits = ["1000", "1000", "", "", "", "2000", "2000", "2000"].map(commit);
    sandbox.run(&format!("bisect {} HEAD", commits[0]));
    let rows = texts(&texts_of_table(&report(&sandbox, "html")), "tr");
    let positions: Vec<usize> =
        rows[1..].iter().map(|row| commits.iter().position(|id| id[..10] == row[..10]).unwrap()).collect();
    assert!(positions.is_sorted() && positions[0] == 0 && positions.ends_with(&[7]), "{rows:?}");
    let with = |word: &str| -> Vec<usize> {
        positions.iter().zip(&rows[1..]).filter(|(_, row)| row.contains(word)).map(|(at, _)| *at).collect()
    };
    assert_eq!((with("may be the one"), with("first seen slow")), (vec![2, 3, 4], vec![5]));

    sandbox.run(&format!("bisect {} HEAD", commits[5]));
    assert!(texts(&report(&sandbox, "html"), "h1")[0].contains("so there is nothing to search for"));
}

fn texts_of_table(page: &str) -> String {
    page.split_once("<table class=\"changes\">").unwrap().1.split_once("</table>").unwrap().0.into()
}

#[test]
fn a_stopped_runs_page_has_what_inspect_shows() {
    let sandbox = Sandbox::with_suite(
        "[[benchmark]]\nname = 'a'\nsetup = 'echo half$((0))way; RUNPROOF_ITERATION=0 ./workload trapped 0'\ncleanup = 'echo tidy'\ncommand = 'true'",
    );
    sandbox.crash("run");
    let (page, told) = (report(&sandbox, "html"), sandbox.run("inspect"));
    assert_opens_with(&page, "Crashed");
    let store = sandbox.store().display().to_string();
    for fact in [
        "half0way",
        "last sign of life",
        "the setup hook of a",
        "echo tidy",
        "--run-hooks",
        "runproof resume",
        &store,
    ] {
        told.says(fact);
        assert!(page.contains(fact), "{fact}");
    }
}

#[test]
fn a_scans_chart_has_every_line_and_exports_as_a_picture() {
    let sandbox = Sandbox::new();
    sandbox.json("bench -r 1 -L n 1,10,100 -L kind '<a>,b,c,d,e,f,g,h,i,j' -n 'job {kind}' -N 'true {n}'");
    let (page, picture) = (report(&sandbox, "html"), report(&sandbox, "svg"));
    assert!(picture.starts_with("<svg xmlns=") && picture.matches("<polyline").count() == 10, "{picture}");
    let labels = texts(&picture, "text");
    assert!(
        ["job &lt;a&gt;", "job j", "100"].iter().all(|label| labels.iter().any(|one| one == label)),
        "{labels:?}"
    );
    assert!(texts(&page, "figcaption")[0].contains("logarithmic") && !page.contains("<a>"));
}
