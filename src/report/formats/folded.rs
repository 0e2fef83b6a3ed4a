//! The stacks of a run's explanations, in the folded format that flame graph viewers read.

use std::io::{self, Write};

use crate::report::model::Report;

/// Each stack starts with its benchmark and side, and counts nanoseconds.
pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    if report.explanations.iter().all(|explained| explained.whole.stacks.is_empty()) {
        return Err(io::Error::other("the run has no stacks; run the comparison again with --explain"));
    }
    let plain = |name: &str| name.replace(|letter: char| letter == ';' || letter.is_control(), ":");
    for explained in &report.explanations {
        for (side, label) in [&explained.baseline, &explained.candidate].into_iter().enumerate() {
            for stack in explained.whole.stacks.iter().filter(|stack| stack.times[side].0 > 0) {
                let names =
                    stack.frames.iter().filter_map(|&frame| explained.whole.names.get(frame as usize));
                let line: Vec<String> = [label].into_iter().chain(names).map(|name| plain(name)).collect();
                writeln!(out, "{} {}", line.join(";"), stack.times[side].0)?;
            }
        }
    }
    Ok(())
}
