//! `JUnit` XML. A benchmark is a test, which fails if it failed or if it regressed.

use std::io::{self, Write};

use journal::Status;
use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};

use super::trackers::tracked;
use crate::public_names::Named;
use crate::report::failure::FailureReport;
use crate::report::gate::GateReport;
use crate::report::model::Report;
use crate::report::outcome::Outcome;
use crate::report::results::{BenchmarkResult, ResultStatus};
use crate::words;

fn failed(kind: NonSuccessKind, class: &str, message: &str, detail: &str) -> TestCaseStatus {
    let mut status = TestCaseStatus::non_success(kind);
    status.set_type(class).set_message(message).set_description(detail);
    status
}

pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let name = report.name.unwrap_or("runproof");
    let of_failure = |kind, one: &FailureReport| failed(kind, one.kind.name(), &one.message, one.output_tail);
    let case = |result: &BenchmarkResult| {
        let about = || report.comparisons_of(result).iter().filter(|one| one.is_news);
        let status = match (result.failures.first(), about().find(|one| one.is_regression)) {
            (Some(failure), _) if result.status != ResultStatus::Unsupported => {
                of_failure(NonSuccessKind::Failure, failure)
            }
            (_, Some(slower)) => failed(NonSuccessKind::Failure, "regression", &slower.sentence, ""),
            _ if result.status == ResultStatus::ChecksPassed => TestCaseStatus::success(),
            _ => TestCaseStatus::skipped(),
        };
        let mut case = TestCase::new(result.label.as_str(), status);
        case.set_classname(name)
            .set_time(result.samples.all.iter().map(|sample| sample.wall).sum::<journal::Nanos>().into());
        let figures = tracked(result).map(|(metric, summary)| {
            format!("{metric}: {}", words::figure(summary.figures.median, summary.unit))
        });
        case.set_system_out(
            figures.chain(about().map(|one| one.sentence.clone())).collect::<Vec<_>>().join("\n"),
        );
        case
    };
    let mut troubles: Vec<TestCase> = report
        .failures
        .iter()
        .map(|one| TestCase::new(one.step, of_failure(NonSuccessKind::Error, one)))
        .collect();
    let reason = if troubles.is_empty() { report.stop_reason.as_ref() } else { None };
    troubles.extend(
        reason.map(|reason| {
            TestCase::new("run", failed(NonSuccessKind::Error, report.status.name(), reason, ""))
        }),
    );
    // A run that has failed has its own entries.
    if let (Some(gate), Status::ChecksPassed) = (&report.gate, report.status) {
        troubles.extend(gate.reasons.iter().map(|reason| {
            TestCase::new("gate", failed(NonSuccessKind::Error, reason.id, reason.cause, reason.remedy))
        }));
    }
    let broken = report.gate.iter().flat_map(GateReport::broken_limits);
    troubles.extend(broken.map(|limit| {
        TestCase::new("limit", failed(NonSuccessKind::Failure, "limit", &limit.sentence(), ""))
    }));
    let cases: Vec<TestCase> = report.results.iter().map(case).collect();
    let has_failure = cases.iter().any(|case| matches!(case.status, TestCaseStatus::NonSuccess { .. }));
    if !matches!(report.outcome, Outcome::Passed | Outcome::Running) && troubles.is_empty() && !has_failure {
        let status = failed(NonSuccessKind::Error, report.outcome.name(), &report.headline, "");
        troubles.push(TestCase::new("run", status));
    }
    for case in &mut troubles {
        case.set_classname(name);
    }
    let mut suite = TestSuite::new(name);
    let mut document = quick_junit::Report::new(report.run_id);
    suite.add_test_cases(cases.into_iter().chain(troubles));
    let xml = document.add_test_suite(suite).to_string().map_err(io::Error::other)?;
    // XML forbids these two, and quick-junit removes only the control characters.
    out.write_all(xml.replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}").as_bytes())
}
