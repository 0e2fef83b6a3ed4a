//! What a suite says of each metric: whether it gates, and at what threshold.

use journal::Benchmark;

/// Whether a user's name stands for this metric. For `shop.BenchmarkSort/small-8 B/op`, `BenchmarkSort` does, and so
/// does `*Sort/s*`.
pub fn names(given: &str, metric: &str) -> bool {
    let is_boundary =
        |letter: Option<char>| letter.is_none_or(|letter| !letter.is_alphanumeric() && letter != '_');
    // The positions at which the parts so far can end.
    let mut ends: Vec<usize> = Vec::new();
    for (index, part) in given.split('*').enumerate() {
        let from = if index == 0 { 0 } else { ends.first().copied().unwrap_or(usize::MAX) };
        let starts =
            (from..=metric.len()).filter(|&at| metric.get(at..).is_some_and(|rest| rest.starts_with(part)));
        ends = starts
            .filter(|&at| index > 0 || is_boundary(metric[..at].chars().next_back()))
            .map(|at| at + part.len())
            .collect();
    }
    !given.is_empty() && ends.into_iter().any(|end| is_boundary(metric[end..].chars().next()))
}

/// A name without `*` stands for a part of an inner benchmark's, and for the whole of any other metric's.
pub fn fits(benchmark: &Benchmark, given: &str, metric: &str) -> bool {
    let is_inner = benchmark.microbench.is_some() && benchmark.metrics.iter().all(|own| own.name != metric);
    fits_whole(given, metric) || (is_inner && names(given, metric))
}

/// For a metric that is no inner benchmark.
pub fn fits_whole(given: &str, metric: &str) -> bool {
    given == metric || (given.contains('*') && names(given, metric))
}

pub fn is_report_only(benchmark: &Benchmark, metric: &str) -> bool {
    benchmark.rules.report_only.iter().any(|given| fits(benchmark, given, metric))
}

/// `None` if the run's own holds.
pub fn threshold(benchmark: &Benchmark, metric: &str) -> Option<f64> {
    let named = benchmark.rules.thresholds.iter().find(|(given, _)| fits(benchmark, given, metric));
    named.map(|&(_, threshold)| threshold).or(benchmark.rules.threshold)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_stands_for_whole_words_and_a_star_for_any_text() {
        let metric = "shop.BenchmarkSort/größe-8 B/op";
        for given in ["BenchmarkSort", "BenchmarkSort/größe", "B/op", "*", "Bench*", "*Sort/g*", "shop*op"]
        {
            assert!(names(given, metric), "{given}");
        }
        for given in ["", "Sort", "Bench", "Sort*", "*Sor", "B/op*shop"] {
            assert!(!names(given, metric), "{given}");
        }
    }
}
