//! Self-contained HTML pages: no script, and nothing fetched.

pub mod chart;
mod flame;
pub mod layout;
mod run;

pub use run::html;
