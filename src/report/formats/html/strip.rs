//! Charts of rows. Each row is a strip of SVG, and all share one horizontal axis.

use std::fmt::Write;

use maud::{Markup, html};

use super::axis::Axis;
use super::chart::{self, percent};
use crate::stats::summary;

/// Fine enough that a few samples show one by one.
const BINS: usize = 100;

pub enum Shape {
    /// From zero to a value, with the range of the samples.
    Bar {
        value: f64,
        range: (f64, f64),
    },
    /// A ratio with its interval, over the band in which it counts as the same.
    Change {
        ratio: f64,
        interval: Option<(f64, f64)>,
        threshold: f64,
    },
    /// The samples, with a line at their median.
    Histogram(Vec<f64>),
    Nothing,
}

pub struct Row {
    pub label: String,
    /// What the shape shows, in words.
    pub figure: String,
    /// Classes of `chart.css`.
    pub style: String,
    pub shape: Shape,
}

pub struct Rows {
    pub axis: Axis,
    /// Each with a heading, which may be empty.
    pub groups: Vec<(String, Vec<Row>)>,
}

impl Shape {
    /// What goes in an `svg` element.
    pub fn drawn(&self, axis: &Axis) -> Markup {
        let x = |value: f64| percent(axis.place(value));
        let width = |from: f64, to: f64| percent(axis.place(to).min(1.0) - axis.place(from).max(0.0));
        let upright =
            |class: &str, value: f64| html! { line class=(class) x1=(x(value)) x2=(x(value)) y2="100%" {} };
        html! {
            @if !matches!(self, Self::Change { .. }) { @for (value, _) in &axis.ticks { (upright("grid", *value)) } }
            @match *self {
                Self::Bar { value, range: (low, high) } => {
                    rect.bar x=(x(value.min(0.0))) width=(width(value.min(0.0), value.max(0.0))) y="20%" height="60%" {}
                    @if high > low { line.whisker x1=(x(low)) x2=(x(high)) y1="50%" y2="50%" {} }
                }
                Self::Change { ratio, interval, threshold } => {
                    @let (low, high) = (1.0 / (1.0 + threshold), 1.0 + threshold);
                    rect.band x=(x(low)) width=(width(low, high)) height="100%" {}
                    (upright("axis", 1.0))
                    @if let Some((low, high)) = interval {
                        line.interval x1=(x(low)) x2=(x(high)) y1="50%" y2="50%" {}
                        // Arrows say that it goes on beyond the chart.
                        @if axis.place(low) < 0.0 { svg y="50%" overflow="visible" { path.bar d="M-7 0l9-6v12z" {} } }
                        @if axis.place(high) > 1.0 { svg x="100%" y="50%" overflow="visible" { path.bar d="M7 0l-9-6v12z" {} } }
                    }
                    circle.dot cx=(x(ratio)) cy="50%" r="5" {}
                }
                Self::Histogram(ref values) => {
                    svg viewBox=(format!("0 0 {BINS} 100")) preserveAspectRatio="none" { path.bar d=(bins(values, axis)) {} }
                    (upright("whisker", summary::median(values)))
                }
                Self::Nothing => {}
            }
        }
    }

    pub fn strip(&self, axis: &Axis, style: &str) -> Markup {
        html! { svg class={ "strip " (style) } aria-hidden="true" { (self.drawn(axis)) } }
    }
}

fn bins(values: &[f64], axis: &Axis) -> String {
    let places: Vec<f64> = values.iter().map(|&value| axis.place(value)).collect();
    let counts = summary::histogram(&places, (0.0, 1.0), BINS);
    let most = counts.iter().copied().max().unwrap_or(1);
    counts.iter().enumerate().filter(|(_, count)| **count > 0).fold(
        String::new(),
        |mut path, (bin, count)| {
            // One sample among thousands still shows.
            let _ = write!(path, "M{bin} 90v-{}h.9V90z", (count * 80 / most).max(8));
            path
        },
    )
}

/// The labels of the axis, as a strip of their own.
pub fn scale(axis: &Axis) -> Markup {
    html! { svg.scale { (chart::labels(axis, "0", 13)) } }
}

impl Rows {
    pub fn figure(&self, caption: &str) -> Markup {
        html! {
            figure {
                figcaption { b { (caption) } }
                div.rows.lone[self.groups.iter().map(|(_, rows)| rows.len()).sum::<usize>() == 1] style=(format!("--overhang:{}px", chart::overhang(&self.axis))) {
                    @for (heading, rows) in &self.groups {
                        @if !heading.is_empty() { h4 { (heading) } }
                        @for row in rows {
                            span.label { (row.label) } span.figure { (row.figure) } div.drawn { (row.shape.strip(&self.axis, &row.style)) }
                        }
                    }
                    div.drawn.labels { (scale(&self.axis)) }
                }
            }
        }
    }
}
