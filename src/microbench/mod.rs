//! Reads the results of microbenchmark tools. Each inner benchmark becomes one figure of the
//! sample, since iterations inside one process are not independent of each other.

mod common;
mod criterion;
mod divan;
mod go;
mod google;
mod jmh;
mod libtest;
mod pytest;
mod vitest;

use std::collections::HashSet;

pub use common::ParseError;
use common::Row;
use indexmap::IndexMap;
use journal::{Figure, MicrobenchTool};

use crate::stats::summary::median;

#[derive(Debug, Default)]
pub struct Results {
    pub figures: Vec<Figure>,
    /// The rows for which the tool has no figure, each with the reason.
    pub unavailable: Vec<(String, String)>,
}

/// Times are in nanoseconds, whatever unit the tool chose for this run. A row that cannot be read is an error.
pub fn read(kind: MicrobenchTool, text: &str) -> Result<Results, ParseError> {
    let text = text.trim_start_matches('\u{feff}');
    let rows = match kind {
        MicrobenchTool::GoogleBenchmark => google::read(text),
        MicrobenchTool::Jmh => jmh::read(text),
        MicrobenchTool::PytestBenchmark => pytest::read(text),
        MicrobenchTool::Go => go::read(text),
        MicrobenchTool::Criterion => criterion::read(text),
        MicrobenchTool::Libtest => libtest::read(text),
        MicrobenchTool::Divan => divan::read(text),
        MicrobenchTool::Vitest => vitest::read(text),
    }?;
    let mut by_name: IndexMap<&str, IndexMap<&str, Vec<&Row>>> = IndexMap::new();
    for row in &rows {
        by_name.entry(&row.name).or_default().entry(&row.origin).or_default().push(row);
    }
    let mut results = Results::default();
    let mut taken = HashSet::new();
    for namesakes in by_name.values() {
        let firsts: Vec<&Row> = namesakes.values().map(|repetitions| repetitions[0]).collect();
        for (name, repetitions) in distinct_names(&firsts).into_iter().zip(namesakes.values()) {
            if !taken.insert(name.clone()) {
                return Err(ParseError::Unreadable(format!("there are two of {name}")));
            }
            let Row { unit, better, .. } = repetitions[0];
            match repetitions.iter().map(|row| row.value.clone()).collect::<Result<Vec<f64>, _>>() {
                Ok(values) => results.figures.push(Figure {
                    is_undirected: better.is_none(),
                    ..Figure::new(name, unit, better.unwrap_or_default(), median(&values))
                }),
                Err(reason) => results.unavailable.push((name, reason)),
            }
        }
    }
    if results.figures.is_empty() { Err(ParseError::Empty) } else { Ok(results) }
}

/// Where only their order tells namesakes apart, the name has their number too. When one comes or goes, the
/// others then get new names, and are not compared with the wrong ones.
fn distinct_names(namesakes: &[&Row]) -> Vec<String> {
    let count = namesakes.len();
    let labels: HashSet<&String> = namesakes.iter().flat_map(|row| &row.label).collect();
    let name = |(position, row): (usize, &&Row)| match &row.label {
        _ if count == 1 => row.name.clone(),
        Some(label) if labels.len() == count => format!("{} {label}", row.name),
        _ => format!("{} ({position} of {count})", row.name),
    };
    (1..).zip(namesakes).map(name).collect()
}

#[cfg(test)]
mod tests {
    use journal::Better;
    use serde_json::json;

    use super::MicrobenchTool::{
        Criterion, Divan, Go, GoogleBenchmark, Jmh, Libtest, PytestBenchmark, Vitest,
    };
    use super::*;

    /// Each figure as `name=value`, with `+` if higher is better and `?` if that is unknown.
    fn shown(kind: MicrobenchTool, text: &str) -> String {
        let one = |figure: &Figure| {
            let direction = if figure.is_undirected {
                "?"
            } else if figure.better == Better::Higher {
                "+"
            } else {
                ""
            };
            format!("{}={}{direction}", figure.name, figure.value)
        };
        read(kind, text).map_or_else(
            |error| error.to_string(),
            |all| all.figures.iter().map(one).collect::<Vec<_>>().join(", "),
        )
    }

    #[test]
    fn a_go_row_survives_whatever_its_benchmark_prints() {
        let figures = "    1000\t       900 ns/op\n";
        for text in [
            format!("BenchmarkA-2 \t{figures}"),
            format!("BenchmarkA-2 \t2027/01/02 13:00:00 cache miss\n{figures}"),
            format!("BenchmarkA-2 \tread 5 10 MB\n5 10 MB\n{figures}"),
            format!("BenchmarkA-2 \tno line end{figures}"),
            format!("no line endBenchmarkA-2 \t{figures}"),
            format!(
                "BenchmarkA\n    a_test.go:9: with -v\nBenchmarkA-2 \t{figures}--- BENCH: BenchmarkA-2\nPASS\n"
            ),
            "BenchmarkA-2 10 800 ns/op\nBenchmarkA-2 10 900 ns/op\nBenchmarkA-2 10 2000 ns/op".into(),
        ] {
            assert_eq!(shown(Go, &text), "BenchmarkA-2=900", "{text}");
        }
    }

    #[test]
    fn a_go_failure_or_a_broken_row_is_an_error() {
        for (more, problem) in [
            ("BenchmarkB-2 \t--- FAIL: BenchmarkB-2\n", "FAIL: BenchmarkB-2"),
            ("FAIL\tshop/other [build failed]\n", "build failed"),
            ("BenchmarkB-2 \tpanic\n", "BenchmarkB-2 has no figures"),
            ("    1000\t       900 ns/op\n", "cannot be read"),
            ("BenchmarkB-2 \t    1000\t       NaN ns/op\n", "cannot be read"),
        ] {
            assert!(shown(Go, &format!("BenchmarkA-2 \t10\t5 ns/op\n{more}")).contains(problem), "{more}");
        }
    }

    #[test]
    fn a_go_unit_has_a_direction_only_if_that_is_plain_or_declared() {
        let text = "BenchmarkA 1 2 ops/sec 3 MB/s 4 p99-ms 5 allocs/op 6 hits/op 7 hits 8 errors/s NaN ratio\n\
            Unit hits assume=exact better=higher\nUnit errors/s better=lower";
        let expected = "ops/sec=2+, MB/s=3+, p99-ms=4, allocs/op=5, hits/op=6?, hits=7+, errors/s=8";
        assert_eq!(shown(Go, text).replace("BenchmarkA ", ""), expected);
        assert_eq!(read(Go, text).unwrap().unavailable[0].0, "BenchmarkA ratio");
    }

    #[test]
    fn namesakes_are_never_merged() {
        let row = |time: u32| format!("parse                   time:   [1.0 ns {time}.0 ns 99.0 ns]\n");
        let change = "                 change:\n      time:   [-1.0% +0.1% +1.0%] (p = 0.50 > 0.05)\n";
        assert_eq!(shown(Criterion, &(row(10) + change + &row(20))), "parse (1 of 2)=10, parse (2 of 2)=20");
        assert!(shown(Criterion, &row(10).replace("ns", "cycles")).contains("cannot be read"));

        let row = |threads: u32| json!({ "benchmark": "a", "mode": "avgt", "threads": threads, "primaryMetric": { "score": threads, "scoreUnit": "ns/op" } });
        assert_eq!(
            shown(Jmh, &json!([row(1), row(4)]).to_string()),
            "a avgt threads=1=1, a avgt threads=4=4"
        );

        let program =
            |time: u32| json!({ "benchmarks": [{ "name": "a", "real_time": time, "time_unit": "ns" }] });
        assert_eq!(
            shown(GoogleBenchmark, &format!("{}\n{}", program(1), program(2))),
            "a (1 of 2)=1, a (2 of 2)=2"
        );
    }

    #[test]
    fn google_rows_are_read_beside_bare_words_and_from_aggregates_alone() {
        let text = r#"{"benchmarks": [
            {"name": "NaN \"inf\"", "real_time": 1, "time_unit": "us", "rate": NaN, "other": -Infinity},
            {"name": "b_mean", "run_name": "b", "run_type": "aggregate", "aggregate_name": "mean", "real_time": 9, "time_unit": "ns"},
            {"name": "b_median", "run_name": "b", "run_type": "aggregate", "aggregate_name": "median", "real_time": 2, "time_unit": "ns"},
            {"name": "b_BigO", "run_name": "b", "run_type": "aggregate", "big_o": "N"},
            {"name": "c", "skipped": true, "skip_message": "no AVX"}]}"#;
        assert_eq!(shown(GoogleBenchmark, text), r#"NaN "inf"=1000, b=2"#);
        assert!(
            read(GoogleBenchmark, text).unwrap().unavailable.iter().any(|(_, why)| why.contains("no AVX"))
        );
        assert!(
            shown(GoogleBenchmark, &text.replace("\"real_time\": 1", "\"real_time\": NaN"))
                .contains("no finite time")
        );
        assert!(shown(GoogleBenchmark, &format!("{text}\n{}", &text[..90])).contains("cut short"));
        assert!(shown(PytestBenchmark, r#"{"benchmarks": [{"fullname": "a"}]}"#).contains("cannot be read"));
    }

    #[test]
    fn go_events_are_joined_for_each_package() {
        let event = |package: &str, output: &str| {
            json!({ "Time": "2027-01-04T17:04:24Z", "Action": "output", "Package": package, "Output": output })
                .to_string()
                + "\n"
        };
        let text = [
            event("a", "pkg: a\n=== RUN   BenchmarkA\nBenchmarkA\n"),
            event("a", "BenchmarkA-2 \t"),
            event("b", "pkg: b\nBenchmarkA-2 \t      10\t 7 ns/op\t 3 hits\n"),
            event("a", "    1000\t       900 ns/op\n"),
            "Unit hits better=higher\n".into(),
        ]
        .concat();
        assert_eq!(shown(Go, &text), "a.BenchmarkA-2=900, b.BenchmarkA-2=7, b.BenchmarkA-2 hits=3+");
        for (more, problem) in [
            (r#"{"Action":"fail","Package":"b","Test":"BenchmarkB"}"#, "FAIL: BenchmarkB"),
            (r#"{"ImportPath":"c","Action":"build-fail"}"#, "FAIL: c"),
            ("FAIL\tc [build failed]", "build failed"),
            (r#"{"Time":"2027-01-04T17:04:24Z","Action":"out"#, "cannot be read"),
        ] {
            assert!(shown(Go, &format!("{text}{more}")).contains(problem), "{more}");
        }
    }

    #[test]
    fn libtest_rows_are_read_in_each_of_its_formats() {
        for text in [
            "test t ... ignored, slow\ntest m::a    ... bench:       2,892.00 ns/iter (+/- 56.21) = 34 MB/s\n",
            "\u{feff}itest m::a ... bench:       2,892 ns/iter (+/- 56)\ntest result: ok. 0 passed\n",
            "test m::a ... ok so far\nbench:       2,892 ns/iter (+/- 56)\n",
            "{ \"type\": \"suite\", \"event\": \"started\" }\n{ \"type\": \"bench\", \"name\": \"m::a\", \"median\": 2892 }",
        ] {
            assert_eq!(shown(Libtest, text), "m::a=2892", "{text}");
        }
        for (more, problem) in [
            ("test b ... FAILED", "b ... FAILED"),
            ("test result: FAILED. 0 passed", "FAILED"),
            ("test b ... ", "b has no time"),
            ("test b ... bench: 5 cycles/iter (+/- 1)", "cannot be read"),
            ("bench: 5 ns/iter (+/- 1)", "cannot be read"),
            (r#"{ "type": "test", "name": "b", "event": "failed" }"#, "b failed"),
        ] {
            assert!(
                shown(Libtest, &format!("test a ... bench: 1 ns/iter (+/- 0)\n{more}")).contains(problem),
                "{more}"
            );
        }
    }

    #[test]
    fn a_divan_table_gives_each_leaf_its_path_and_its_allocations() {
        let text = include_str!("../../tests/fuzz/seeds/microbench-divan");
        let times = "sum::1000=311.4, talks=2.002, text::a  5 ns=1, text::x │ y=1, m::fill::t=1=86110";
        let all = shown(Divan, text).replace("sums::", "");
        assert_eq!(all.split(", ").filter(|one| !one.contains("/op")).collect::<Vec<_>>().join(", "), times);
        assert!(all.contains("talks B/op=0, talks allocs/op=0"), "{all}");
        assert!(all.ends_with("t=1 B/op=6000, m::fill::t=1 allocs/op=2"), "{all}");
        let skipped = read(Divan, text).unwrap().unavailable;
        assert_eq!(skipped.iter().map(|(name, _)| name).collect::<Vec<_>>(), ["sums::empty", "sums::later"]);

        let until = |end: &str| &text[..text.find(end).unwrap()];
        assert_eq!(shown(Divan, until("├─ talks")), "sums::sum::1000=311.4");
        assert!(shown(Divan, until("hello")).contains("sums::talks has no figures"));
        assert!(shown(Divan, &text.replace("311.4 ns", "311.4 cycles")).contains("cannot be read"));
    }

    #[test]
    fn vitest_is_read_in_both_layouts_and_a_throw_is_an_error() {
        let old = |task: serde_json::Value| {
            json!({ "files": [{ "groups": [{ "fullName": "a.bench.js > g", "benchmarks": [task] }] }] })
                .to_string()
        };
        assert_eq!(
            shown(Vitest, &old(json!({ "name": "a", "median": 2, "mean": 3 }))),
            "a.bench.js > g > a=2000000"
        );
        assert_eq!(
            shown(Vitest, &old(json!({ "name": "a", "median": 0, "mean": 3 }))),
            "a.bench.js > g > a=3000000"
        );
        assert!(shown(Vitest, &old(json!({ "name": "a", "rank": 2 }))).contains("threw"));

        let new = include_str!("../../tests/fuzz/seeds/microbench-vitest");
        assert_eq!(shown(Vitest, new), "a.bench.js > g > t > a=250000");
        let failed = new
            .replace("\"passed\"", "\"failed\"")
            .replace("Messages\":[]", "Messages\":[\"Error: x\\nat a\"]");
        assert_eq!(shown(Vitest, &failed), "a.bench.js reported an error: Error: x");
    }

    #[test]
    fn a_google_counter_has_a_direction_only_if_its_name_is_plain() {
        let counter = |name: &str, value: f64, iterations: u32| {
            let row = json!({ "name": "a", "iterations": iterations, "threads": 1, "real_time": 1, "cpu_time": 1, "time_unit": "ns", "label": "x", name: value });
            shown(GoogleBenchmark, &json!({ "benchmarks": [row] }).to_string())
                .replace(&format!("a=1, a {name}="), "")
        };
        for name in [
            "allocs_per_iter",
            "max_bytes_used",
            "BytesAllocated",
            "allocs/op",
            "peak RSS MiB",
            "num_mallocs",
        ] {
            assert_eq!(counter(name, 7.0, 1000), "7", "{name}");
        }
        for name in ["bytes_per_second", "items_per_second", "rows/s"] {
            assert_eq!(counter(name, 7.0, 1000), "7+", "{name}");
        }
        for name in [
            "Bytes",
            "hits",
            "memory_bandwidth",
            "alloc_rate",
            "allocs/s",
            "errors_per_sec",
            "net_heap_growth",
        ] {
            assert_eq!(counter(name, 7.0, 1000), "7?", "{name}");
        }
        // A sum over the iterations is no higher for faster code.
        assert_eq!([counter("allocs", 3.0 * 617.0, 617), counter("allocs", 3.0 * 1234.0, 1234)], ["3", "3"]);
        assert_eq!([counter("allocs/op", 3000.0, 1000), counter("allocs", 3000.0, 10)], ["3000", "3000"]);
    }

    #[test]
    fn of_jmhs_secondary_metrics_only_allocation_has_a_direction() {
        let secondary = |metrics: &[(&str, serde_json::Value, &str)]| {
            let metric = |(name, score, unit): &(&str, _, &str)| {
                ((*name).into(), json!({ "score": score, "scoreUnit": unit }))
            };
            let metrics: serde_json::Map<_, _> = metrics.iter().map(metric).collect();
            let row = json!({ "benchmark": "a", "mode": "avgt", "primaryMetric": { "score": 1, "scoreUnit": "ns/op" }, "secondaryMetrics": metrics });
            shown(Jmh, &json!([row]).to_string()).replace("a avgt=1, ", "").replace("a avgt ", "")
        };
        assert_eq!(
            secondary(&[
                ("·gc.alloc.rate.norm", json!(120), "B/op"),
                ("gc.time", json!(4), "ms"),
                ("p0.99", json!(2), "us/op")
            ]),
            "gc.alloc.rate.norm=120, gc.time=4?, p0.99=2000?"
        );
        assert_eq!(secondary(&[("gc.alloc.rate.norm", json!(1.7e-5), "B/op")]), "gc.alloc.rate.norm=1");
        assert_eq!(
            secondary(&[("gc.alloc.rate", json!(0), "MB/sec")]),
            "gc.alloc.rate=0?, gc.alloc.rate.norm=1"
        );
        assert_eq!(secondary(&[("gc.alloc.rate", json!("NaN"), "MB/sec")]), "a avgt=1");
    }
}
