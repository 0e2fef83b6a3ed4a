//! A differential flame graph, drawn downwards. Widths are the candidate's times, and colours the changes.

use std::collections::BTreeMap;

use journal::{Explanation, Stack};
use maud::{Markup, html};

use crate::words;

/// Narrower frames, as a part of the whole, could not be seen.
const MIN_WIDTH: f64 = 0.004;

pub fn graph(explanation: &Explanation) -> Markup {
    let all: Vec<&Stack> = explanation.stacks.iter().collect();
    let whole = times(&all);
    html! {
        @if whole[1] > 0.0 {
            div.flame role="img" aria-label="Differential flame graph" { (frames(explanation, &all, 0, whole)) }
            p.soft { "Callers are on top. Width is time after the change; red has grown, and green has shrunk." }
        }
    }
}

fn times(stacks: &[&Stack]) -> [f64; 2] {
    [0, 1].map(|side| stacks.iter().map(|stack| stack.times[side].as_f64()).sum())
}

fn frames(explanation: &Explanation, stacks: &[&Stack], depth: usize, whole: [f64; 2]) -> Markup {
    let mut by_name: BTreeMap<&String, Vec<&Stack>> = BTreeMap::new();
    for &stack in stacks {
        if let Some(name) = stack.frames.get(depth).and_then(|&frame| explanation.names.get(frame as usize)) {
            by_name.entry(name).or_default().push(stack);
        }
    }
    let caller = times(stacks)[1];
    let scale = (whole[1] - whole[0]).abs().max(whole[0] / 20.0);
    html! {
        div.calls {
            @for (name, own) in by_name {
                @let [before, after] = times(&own);
                @if after / whole[1] >= MIN_WIDTH {
                    @let [then, now] = [before, after].map(|time| words::figure(time, "ns"));
                    @let heat = ((after - before).abs() / scale).min(1.0) * 38.0;
                    div style=(format!("width:{:.2}%", after / caller * 100.0)) {
                        span.(if after > before { "bad" } else { "good" })
                            style=(format!("--heat:{heat:.0}%"))
                            title=(format!("{name}: {then} to {now}")) { (name) }
                        (frames(explanation, &own, depth + 1, whole))
                    }
                }
            }
        }
    }
}
