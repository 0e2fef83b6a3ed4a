//! Where the page's links lead.

use std::collections::{HashMap, HashSet};
use std::ptr;

use crate::history::series::Series;
use crate::history::text;
use crate::words;

pub const REPORTS: &str = "runs";

pub struct Links {
    has_reports: bool,
    /// By the address of the series.
    anchors: HashMap<usize, String>,
}

/// An imported run's id may be any text, and must not name another folder.
pub fn report_file(run_id: &str) -> String {
    run_id.replace(|letter: char| !letter.is_ascii_alphanumeric(), "-") + ".html"
}

pub fn run_anchor(run_id: &str) -> String {
    format!("run-{}", report_file(run_id).trim_end_matches(".html"))
}

impl Links {
    /// An anchor is made of names, so that a link to it still works in the next night's page.
    pub fn new(all: &[Series], has_reports: bool) -> Self {
        let mut taken = HashSet::new();
        let mut anchor = |series: &Series| {
            let name =
                format!("{}.{}", words::slug(&text::title(series)), words::slug(series.metric.in_words()));
            let mut namesakes =
                (1..).map(|count| if count == 1 { name.clone() } else { format!("{name}.{count}") });
            namesakes.find(|name| taken.insert(name.clone())).unwrap_or_default()
        };
        let anchors = all.iter().map(|series| (ptr::from_ref(series).addr(), anchor(series))).collect();
        Self { has_reports, anchors }
    }

    /// To its report, or else to its row in the page.
    pub fn run(&self, run_id: &str) -> String {
        self.report(run_id).unwrap_or_else(|| format!("#{}", run_anchor(run_id)))
    }

    pub fn report(&self, run_id: &str) -> Option<String> {
        self.has_reports.then(|| format!("{REPORTS}/{}", report_file(run_id)))
    }

    pub fn anchor(&self, series: &Series) -> &str {
        &self.anchors[&ptr::from_ref(series).addr()]
    }
}
