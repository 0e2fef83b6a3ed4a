//! A mistake in a suite is shown at its line, with a suggestion, before anything is created.

use crate::support::Sandbox;

#[test]
fn each_mistake_is_shown_at_its_line() {
    let cases = [
        ("warmup = 1", "did you mean `warmups`?"),
        ("runs = 1", "did you mean `repetitions`?"),
        ("repetitions = 0", "from 1 to 1000000"),
        ("timeout = 'a while'", "not a duration"),
        ("memory_limit = 'lots'", "not a size"),
        ("leftovers = 'kil'", "did you mean `kill`?"),
        ("baseline = 'inserts'", "did you mean `insert`?"),
        ("baseline = { rows = 1 }", "no parameter `rows`"),
        ("matrix.rows = []", "has no values"),
        ("matrix.rows = [1, 1]", "twice"),
        ("metrics.m = { regex = '(', better = 'lower' }", "not a regular expression"),
        ("metrics.m = { regex = 'x', better = 'lower' }", "exactly one group"),
        ("metrics.m = { json = 'a.b', better = 'lower' }", "did you mean `/a/b`?"),
        ("metrics.m = { regex = '(x)', better = 'high' }", "did you mean `higher`?"),
        ("metrics.m = { regex = '(x)' }", "missing key `better`"),
        ("metrics.m = { better = 'lower' }", "either `regex` or `json`"),
        ("metrics.user_ns = { regex = '(1)', better = 'lower' }", "measured by runproof itself"),
        ("gate = ['cpu']", "did you mean `cpu_ns`?"),
        ("expect.exit = 1", "did you mean `exit_code`?"),
        ("env = { 'A=B' = 1 }", "name of a variable"),
        ("setup = 'unclosed", "'"),
    ];
    for (line, message) in cases {
        let sandbox = Sandbox::with_suite(&format!(
            "build.command = 'touch built'\n[[benchmark]]\nname = 'insert'\ncommand = 'true'\n{line}\n"
        ));
        sandbox.run("run").exits(2).says("runproof.toml:5:").says(line).says(message);
        assert!(!sandbox.store().exists() && !sandbox.path("built").exists(), "{line}");
    }
}

#[test]
fn mistakes_in_a_suites_shape_are_explained() {
    let many = (0..200).map(|number| number.to_string()).collect::<Vec<_>>().join(",");
    let cases = [
        (String::new(), "the suite has no benchmark"),
        ("[benchmark]\nname = 'a'".into(), "[[benchmark]]"),
        ("[[benchmarks]]\nname = 'a'".into(), "did you mean `benchmark`?"),
        ("[[benchmark]]\nname = 'a'".into(), "has no `command`"),
        (
            "[[benchmark]]\nname = 'a'\ncommand = 'x {row}'\nmatrix.rows = [1]".into(),
            "did you mean `{rows}`?",
        ),
        ("[[benchmark]]\nname = 'a'\ncommand = 'x'\n".repeat(2), "already a benchmark `a`"),
        (
            format!("[[benchmark]]\nname = 'a'\ncommand = 'x'\nmatrix = {{ a = [{many}], b = [{many}] }}"),
            "limit of 10000 benchmarks",
        ),
    ];
    for (suite, message) in cases {
        Sandbox::with_suite(&suite).run("run").exits(2).says(message);
    }
    Sandbox::new().run("run").exits(2).says("runproof init");
    Sandbox::new().run("run --suite /dev/zero").exits(2).says("over the limit");
}
