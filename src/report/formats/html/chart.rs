//! Charts of lines, as SVG. Places are percentages, so that a chart fills any width while its text keeps its size.

use std::fmt::Write;

use maud::{Markup, html};

use super::axis::Axis;

/// The size of the plot in an exported picture, and the grid that lines are rounded to.
pub const PLOT: (f64, f64) = (720.0, 300.0);
/// In pixels: enough for the labels' digits in the widest of the usual fonts.
pub const LETTER_WIDTH: usize = 8;
/// As in `chart.css`. Further lines repeat the colours with other dashes.
const COLOURS: usize = 8;
const DASHES: usize = 4;
/// A line with more points gets no dots.
const MAX_DOTS: usize = 100;
/// A line is thinned to the lowest and highest point of this many stretches.
const STRETCHES: usize = 300;

pub struct Line {
    pub name: String,
    /// Classes of `chart.css`.
    pub style: String,
    pub points: Vec<(f64, f64)>,
    pub has_dots: bool,
}

impl Line {
    pub fn new(name: impl Into<String>, style: String, points: Vec<(f64, f64)>) -> Self {
        Self { name: name.into(), style, has_dots: points.len() <= MAX_DOTS, points }
    }
}

/// A point that says what it is.
pub struct Dot {
    pub at: (f64, f64),
    pub style: String,
    pub title: String,
    /// The ends of a bar through it.
    pub range: Option<(f64, f64)>,
    pub link: Option<String>,
}

pub struct Chart {
    pub x: Axis,
    pub y: Axis,
    pub lines: Vec<Line>,
    pub dots: Vec<Dot>,
}

/// The style of the line or bar at this position among others.
pub fn style(position: usize) -> String {
    format!("colour{} dash{}", position % COLOURS, position / COLOURS % DASHES)
}

pub fn percent(place: f64) -> String {
    format!("{}%", (place.clamp(0.0, 1.0) * 1e4).round() / 100.0)
}

pub fn thinned(points: &[(f64, f64)]) -> Vec<(f64, f64)> {
    let extremes = |stretch: &[(f64, f64)]| {
        let by_height = |one: &&(f64, f64), other: &&(f64, f64)| one.1.total_cmp(&other.1);
        let both = [stretch.iter().min_by(by_height), stretch.iter().max_by(by_height)];
        let mut both: Vec<_> = both.into_iter().flatten().copied().collect();
        both.sort_by(|one, other| one.0.total_cmp(&other.0));
        both.dedup();
        both
    };
    points.chunks(points.len().div_ceil(STRETCHES).max(1)).flat_map(extremes).collect()
}

/// The labels of a horizontal axis. Where there is little room, the page hides every other one.
pub fn labels(axis: &Axis, y: &str, offset: i32) -> Markup {
    let gaps = axis.ticks.windows(2).map(|two| axis.place(two[1].0) - axis.place(two[0].0));
    // The length that the axis needs, in letters.
    let spare = match (axis.label_length() + 1) as f64 / gaps.fold(1.0, f64::min) {
        ..28.0 => "",
        28.0..45.0 => " spare-if-narrow",
        _ => " spare-unless-wide",
    };
    // Zero is the label to keep, if there is one.
    let kept = axis.ticks.iter().position(|(_, label)| label == "0").unwrap_or(0);
    html! {
        @for (position, (value, label)) in axis.ticks.iter().enumerate() {
            text class={ "across" @if position % 2 != kept % 2 { (spare) } } x=(percent(axis.place(*value))) y=(y) dy=(offset) { (label) }
        }
    }
}

/// How far a label may reach beyond the end of a horizontal axis, in pixels.
pub fn overhang(axis: &Axis) -> usize {
    axis.label_length() * LETTER_WIDTH / 2
}

/// A short piece of a line, for a legend.
pub fn swatch(style: &str) -> Markup {
    html! { line class={ "line " (style) } x1="1" x2="23" y1="6" y2="6" {} }
}

pub fn key(name: &str, shape: &Markup) -> Markup {
    html! { span.key { svg width="24" height="12" aria-hidden="true" { (shape) } (name) } }
}

impl Chart {
    /// The room that the labels need on the left and on the right, in pixels.
    pub fn margins(&self) -> (usize, usize) {
        let overhang = overhang(&self.x);
        ((self.y.label_length() * LETTER_WIDTH + 8).max(overhang), overhang)
    }

    /// With its caption and legend. `keys` explain what is not a line.
    pub fn figure(&self, caption: &str, keys: &Markup) -> Markup {
        let (left, right) = self.margins();
        html! {
            figure {
                figcaption {
                    @if !caption.is_empty() { b { (caption) } }
                    @for line in self.lines.iter().filter(|line| !line.name.is_empty()) { (key(&line.name, &swatch(&line.style))) }
                    (keys)
                }
                div.plot style=(format!("margin-left:{left}px;margin-right:{right}px")) {
                    svg role="group" aria-label={ "Chart " (caption) } { (self.plot()) }
                }
            }
        }
    }

    /// What goes in an `svg` element. The labels lie outside its box.
    pub fn plot(&self) -> Markup {
        let height = |value: f64| percent(1.0 - self.y.place(value));
        html! {
            @for (value, label) in &self.y.ticks {
                line.grid x2="100%" y1=(height(*value)) y2=(height(*value)) {}
                text.up x="-6" y=(height(*value)) dy="4" { (label) }
            }
            line.axis x2="100%" y1="100%" y2="100%" {}
            @for (value, _) in &self.x.ticks {
                @let x = percent(self.x.place(*value));
                line.axis x1=(x) x2=(x) y1="100%" y2="102%" {}
            }
            (labels(&self.x, "100%", 19))
            (self.lines())
            @for dot in &self.dots {
                @let x = percent(self.x.place(dot.at.0));
                @let shape = html! {
                    @if let Some((low, high)) = dot.range { line.range x1=(x) x2=(x) y1=(height(low)) y2=(height(high)) {} }
                    circle.dot cx=(x) cy=(height(dot.at.1)) r="5" { title { (dot.title) } }
                };
                g class=(dot.style) { @if let Some(link) = &dot.link { a href=(link) { (shape) } } @else { (shape) } }
            }
        }
    }

    /// The lines alone, stretched to the box that holds them.
    pub fn lines(&self) -> Markup {
        html! {
            svg viewBox=(format!("0 0 {} {}", PLOT.0, PLOT.1)) preserveAspectRatio="none" overflow="visible" {
                @for line in &self.lines {
                    polyline class={ "line " (line.style) } points=(self.coordinates(line, "", " ")) {}
                    // A stroke of no length is a dot that stays round however the box is stretched.
                    @if line.has_dots { path class={ "points " (line.style) } d=(self.coordinates(line, "M", "h0")) {} }
                }
            }
        }
    }

    fn coordinates(&self, line: &Line, before: &str, after: &str) -> String {
        line.points.iter().fold(String::new(), |mut text, &(x, y)| {
            let [x, y] =
                [self.x.place(x) * PLOT.0, (1.0 - self.y.place(y)) * PLOT.1].map(|at| at.round() as i32);
            let _ = write!(text, "{before}{x},{y}{after}");
            text
        })
    }
}
