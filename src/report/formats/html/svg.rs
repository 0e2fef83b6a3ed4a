//! The charts that a run's page opens with, as one picture.

use maud::{Markup, PreEscaped, html};

use super::chart::{self, Chart, LETTER_WIDTH, PLOT};
use super::comparison;
use super::layout::CHART_STYLE;
use super::scan::{self, Drawing, Figure};
use super::strip::Rows;
use crate::report::comparison_table::ComparisonTable;
use crate::report::model::Report;
use crate::report::scan::Scan;
use crate::words;

/// In pixels, as all sizes here.
const MARGIN: usize = 20;
const LINE: usize = 20;
const ROW: usize = 28;
const STRIP_WIDTH: usize = 480;
/// Headings wrap at this many letters.
const HEADING_LETTERS: usize = 90;

/// Parts, one beneath the other. It grows to hold the widest.
#[derive(Default)]
struct Picture {
    parts: Vec<Markup>,
    width: usize,
    height: usize,
}

/// XML allows fewer characters than HTML does.
fn legal(text: &str) -> String {
    let is_illegal =
        |letter: char| matches!(letter, '\u{fffe}' | '\u{ffff}') || (letter.is_control() && letter != '\n');
    text.replace(is_illegal, "\u{fffd}")
}

fn width(text: &str) -> usize {
    console::measure_text_width(text) * LETTER_WIDTH
}

impl Picture {
    fn add(&mut self, width: usize, height: usize, part: &Markup) {
        self.parts
            .push(html! { g transform=(format!("translate({MARGIN} {})", MARGIN + self.height)) { (part) } });
        self.width = self.width.max(width);
        self.height += height;
    }

    fn text(&mut self, class: &str, text: &str) {
        for line in textwrap::wrap(&words::inert(text), HEADING_LETTERS) {
            self.add(width(&line), LINE, &html! { text class=(class) y="14" { (line) } });
        }
    }

    fn lines(&mut self, chart: &Chart) {
        let (left, right) = chart.margins();
        let plot = html! { svg x=(left) y="14" width=(PLOT.0) height=(PLOT.1) overflow="visible" { (chart.plot()) } };
        self.add(left + PLOT.0 as usize + right, PLOT.1 as usize + 2 * LINE + 6, &plot);
        for line in &chart.lines {
            let key = html! { (chart::swatch(&line.style)) text.strong x="30" y="10" { (line.name) } };
            self.add(30 + width(&line.name), LINE, &key);
        }
    }

    fn rows(&mut self, chart: &Rows) {
        let all = || chart.groups.iter().flat_map(|(_, rows)| rows);
        let labels = all().map(|row| width(&row.label)).max().unwrap_or(0);
        let figures = labels + MARGIN + all().map(|row| width(&row.figure)).max().unwrap_or(0);
        let whole = figures + MARGIN + STRIP_WIDTH + chart::overhang(&chart.axis);
        let strip = |class: &str, drawn: Markup| {
            html! { svg class=(class) x=(figures + MARGIN) width=(STRIP_WIDTH) height=(ROW) overflow="visible" { (drawn) } }
        };
        for (heading, rows) in &chart.groups {
            if !heading.is_empty() {
                self.text("", heading);
            }
            for row in rows {
                let words = html! { text.strong y="18" { (row.label) } text.strong.up x=(figures) y="18" { (row.figure) } };
                self.add(whole, ROW, &html! { (words) (strip(&row.style, row.shape.drawn(&chart.axis))) });
            }
        }
        self.add(whole, LINE, &strip("", chart::labels(&chart.axis, "0", 15)));
    }
}

/// Scans and rivals; or the changes between revisions; or else the one benchmark. The headline is on top.
pub fn svg(report: &Report) -> String {
    let scans = Scan::all(report);
    let table = ComparisonTable::of(report);
    let figures: Vec<Figure> = if table.head.is_some() {
        let caption = format!("{}. {}", comparison::heading(&table), comparison::CAPTION);
        vec![Figure { caption, drawing: Drawing::Bars(comparison::chart(&table)) }]
    } else {
        let others = scan::shoot_out(report, &scans, if scans.is_empty() { 1 } else { 2 });
        scans.iter().filter_map(scan::of_scan).chain(others).collect()
    };
    let mut picture = Picture::default();
    picture.text("strong", &report.headline);
    for Figure { caption, drawing } in &figures {
        picture.height += LINE / 2;
        picture.text("", caption);
        match drawing {
            Drawing::Lines(chart) => picture.lines(chart),
            Drawing::Bars(rows) => picture.rows(rows),
        }
    }
    let [width, height] = [picture.width, picture.height].map(|size| size + 2 * MARGIN);
    let document = html! {
        svg xmlns="http://www.w3.org/2000/svg" width=(width) height=(height) viewBox=(format!("0 0 {width} {height}")) font-family="sans-serif" role="img" {
            title { (report.headline) }
            style { (PreEscaped(CHART_STYLE)) }
            rect.paper width="100%" height="100%" {}
            @for part in &picture.parts { (part) }
        }
    };
    legal(&document.into_string()) + "\n"
}
