//! The history as a folder for a static host: `index.html`, and a page for each run.

use std::fs;
use std::path::Path;

use rayon::prelude::*;

use super::links::{REPORTS, report_file};
use crate::engine;
use crate::files::{self, FileError};
use crate::history::index::Whole;
use crate::history::overview::Overview;
use crate::report::Report;
use crate::report::formats::html;
use crate::report::formats::html::layout::{self, Banner};
use crate::store::Store;
use crate::words;

const INDEX: &str = "index.html";

/// The index comes last, so that a reader never finds a link that leads nowhere. Nothing is deleted.
pub fn write(top: &Path, store: &Store, overview: &Overview, index_page: String) -> Result<(), FileError> {
    let save =
        |path: &Path, page: String| files::write_atomically(path, |out| out.write_all(page.as_bytes()));
    let reports = top.join(REPORTS);
    let index = format!("../{INDEX}");
    fs::create_dir_all(&reports).map_err(files::at(&reports))?;
    overview.runs.par_iter().try_for_each(|run| {
        let (folder, path) = (store.run(&run.0.run_id), reports.join(report_file(&run.0.run_id)));
        match engine::view(&folder) {
            Ok(view) => {
                let mut report = Report::new(&view.state, view.supervised);
                report.details.run_folder = Some(folder);
                save(&path, html::html(&report, Some(&index)))
            }
            // A page that was written before the run was pruned says more than its summary.
            Err(_) if run.0.pruned && path.exists() => Ok(()),
            Err(_) if run.0.pruned => {
                save(&path, summary(run, "It was pruned, or imported from hyperfine", &index))
            }
            Err(error) => save(&path, summary(run, &format!("Its journal cannot be read: {error}"), &index)),
        }
    })?;
    save(&top.join(INDEX), index_page)
}

fn summary((head, measured): &Whole, why: &str, index: &str) -> String {
    let outcome = head.outcome();
    let banner =
        Banner { tone: outcome.into(), word: &outcome.title(), reason: outcome.meaning(), next: &[] };
    let context = maud::html! { a href=(index) { "History" } " · " (words::timestamp(head.started_ns).strftime("%F %R")) " UTC" };
    let body = maud::html! {
        (banner.with(&context, &maud::html! { p { (why) ", so this is only the summary of run " code { (head.run_id) } "." } }))
        h2 { "Medians on " (head.machine) }
        div.card.scroll { table {
            tr { th { "Benchmark" } th { "Metric" } th.number { "Median" } }
            @for one in measured { @for median in &one.metrics {
                tr {
                    td.wraps { (one.title) }
                    td.wraps { (crate::metrics::MetricId::of(&median.metric).in_words()) }
                    td.number { (words::figure(median.value, &median.unit)) }
                }
            } }
        } }
    };
    layout::page(&banner, &head.run_id, &body)
}
