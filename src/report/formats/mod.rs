//! One file for each format of a report. `cli/formats.rs` lists them for `--format`.

pub mod csv;
pub mod folded;
pub mod html;
pub mod hyperfine;
pub mod junit;
pub mod markdown;
pub mod markup;
pub mod story;
mod tables;
pub mod text;
pub mod trackers;
pub mod workload_summary;
