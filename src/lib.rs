//! runproof, a Linux benchmark runner. The command line is the supported interface; this library
//! exists for the project's own tests and benchmarks. `docs/architecture.md` is the map.

pub mod actors;
pub mod archive;
pub mod cli;
pub mod engine;
pub mod evidence;
pub mod files;
pub mod frame;
pub mod harness;
pub mod history;
pub mod keeper;
pub mod linux;
pub mod metrics;
pub mod pages;
pub mod progress;
pub mod quoting;
pub mod report;
pub mod stats;
pub mod store;
pub mod strict_json;
pub mod suite;
pub mod words;
