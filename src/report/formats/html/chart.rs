//! Charts, as inline SVG whose colours come from the page's style.

use std::fmt::Write;

use maud::{Markup, PreEscaped, html};
use plotters::prelude::*;

const SIZE: (u32, u32) = (360, 190);
/// A line is thinned to the lowest and highest point of this many stretches.
const STRETCHES: usize = 300;
const MAX_DOTS: usize = 120;
/// The style's variables. While drawing, each is the colour that has its position as its blue.
const INKS: [&str; 9] = ["one", "two", "three", "four", "line", "soft", "good", "bad", "warn"];

fn ink(name: &str) -> RGBColor {
    RGBColor(1, 2, INKS.iter().position(|known| *known == name).unwrap_or(0) as u8)
}

pub struct Line {
    pub name: String,
    pub points: Vec<(f64, f64)>,
}

/// A dot that stands out, and leads to a place on the page.
pub struct Mark {
    pub at: (f64, f64),
    pub tone: &'static str,
    pub target: String,
    pub title: String,
}

pub type Labels<'a> = &'a dyn Fn(f64) -> String;

#[derive(Default)]
pub struct Chart {
    pub lines: Vec<Line>,
    /// Each from its left edge to its right, with its height.
    pub bars: Vec<(f64, f64, f64)>,
    /// Each from one x to another, at a height.
    pub levels: Vec<(f64, f64, f64)>,
    pub marks: Vec<Mark>,
    pub from_zero: bool,
}

fn thinned(points: &[(f64, f64)]) -> Vec<(f64, f64)> {
    let extremes = |stretch: &[(f64, f64)]| {
        let by_height = |one: &&(f64, f64), other: &&(f64, f64)| one.1.total_cmp(&other.1);
        let mut both: Vec<_> = stretch
            .iter()
            .min_by(by_height)
            .into_iter()
            .chain(stretch.iter().max_by(by_height))
            .copied()
            .collect();
        both.sort_by(|one, other| one.0.total_cmp(&other.0));
        both.dedup();
        both
    };
    points.chunks(points.len().div_ceil(STRETCHES).max(1)).flat_map(extremes).collect()
}

/// With some room at the ends, and at least `least` of their size across, so that noise looks small.
fn range(values: impl Iterator<Item = f64>, least: f64) -> std::ops::Range<f64> {
    let (low, high) = values
        .fold((f64::INFINITY, f64::NEG_INFINITY), |(low, high), value| (low.min(value), high.max(value)));
    let room = Some(((high - low) * 0.04).max((high.abs() * least - (high - low)) / 2.0))
        .filter(|&room| room > 0.0)
        .unwrap_or(1.0);
    if low == 0.0 { 0.0..high + room } else { low - room..high + room }
}

impl Chart {
    pub fn of(lines: Vec<Line>) -> Self {
        Self { lines, ..Self::default() }
    }

    /// Nothing, if there is nothing to draw.
    pub fn figure(&self, caption: &str, x: Labels, y: Labels) -> Markup {
        let is_empty = self.bars.is_empty() && self.lines.iter().all(|line| line.points.is_empty());
        let Some(svg) = (!is_empty).then(|| self.svg(x, y).ok()).flatten() else { return html! {} };
        html! {
            figure role="group" aria-label=(caption) {
                figcaption {
                    (caption) " "
                    @if self.lines.len() > 1 {
                        @for (line, colour) in self.lines.iter().zip(INKS[..4].iter().cycle()) {
                            span.key style={ "--key: var(--" (colour) ")" } { (line.name) }
                        }
                    }
                }
                (PreEscaped(svg))
            }
        }
    }

    fn svg(&self, x: Labels, y: Labels) -> Result<String, Box<dyn std::error::Error>> {
        let corners = self.bars.iter().flat_map(|&(left, right, height)| [(left, 0.0), (right, height)]);
        let all: Vec<(f64, f64)> =
            self.lines.iter().flat_map(|line| line.points.iter().copied()).chain(corners).collect();
        let heights = range(all.iter().map(|point| point.1).chain(self.from_zero.then_some(0.0)), 0.1);
        let widths = range(all.iter().map(|point| point.0), 0.0);
        // Plotters would look for the ticks of such a range for ever.
        if [&widths, &heights].iter().any(|range| !(range.end - range.start).is_normal()) {
            return Err("the values are beyond drawing".into());
        }
        let mut svg = String::new();
        let mut links = String::new();
        {
            let area = SVGBackend::with_string(&mut svg, SIZE).into_drawing_area();
            let mut builder = ChartBuilder::on(&area);
            builder
                .margin(8)
                .margin_right(22)
                .x_label_area_size(18)
                .y_label_area_size(if self.bars.is_empty() { 62 } else { 30 });
            let mut chart = builder.build_cartesian_2d(widths, heights)?;
            let x_label = |value: &f64| x(*value);
            let y_label = |value: &f64| y(*value);
            let mut mesh = chart.configure_mesh();
            mesh.disable_x_mesh()
                .max_light_lines(0)
                .bold_line_style(ink("line"))
                .axis_style(ink("line"))
                .label_style(("sans-serif", 14));
            mesh.x_labels(5).y_labels(5).x_label_formatter(&x_label).y_label_formatter(&y_label).draw()?;
            chart.draw_series(self.bars.iter().map(|&(left, right, height)| {
                Rectangle::new([(left, 0.0), (right, height)], ink("one").filled())
            }))?;
            chart.draw_series(
                self.levels
                    .iter()
                    .map(|&(from, to, level)| PathElement::new([(from, level), (to, level)], ink("soft"))),
            )?;
            for (line, colour) in self.lines.iter().zip(INKS[..4].iter().cycle()) {
                let is_sparse = line.points.len() <= MAX_DOTS;
                chart.draw_series(LineSeries::new(
                    thinned(&line.points),
                    ink(colour).stroke_width(1 + u32::from(is_sparse)),
                ))?;
                if is_sparse {
                    chart.draw_series(
                        line.points.iter().map(|&point| Circle::new(point, 2, ink(colour).filled())),
                    )?;
                }
            }
            for Mark { at, tone, target, title } in &self.marks {
                let (cx, cy) = chart.backend_coord(at);
                let dot = html! { a href={ "#" (target) } { title { (title) } circle cx=(cx) cy=(cy) r="5" fill={ "var(--" (tone) ")" } stroke="var(--card)" {} } };
                write!(links, "{}", dot.into_string())?;
            }
            area.present()?;
        }
        let themed = INKS.iter().fold(svg, |svg, name| {
            svg.replace(&format!("\"#0102{:02X}\"", ink(name).2), &format!("\"var(--{name})\""))
        });
        Ok(themed.replace("</svg>", &(links + "</svg>")))
    }
}
