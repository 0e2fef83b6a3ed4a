//! Self-contained HTML pages, and their charts. Nothing is fetched, and every page is whole without its script.

pub mod axis;
mod benchmarks;
mod bisection;
pub mod chart;
mod comparison;
mod flame;
pub mod layout;
mod run;
mod scan;
mod stopped;
mod strip;
mod svg;

pub use run::html;
pub use svg::svg;
