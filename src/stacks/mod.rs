//! Stacks of running programs, with no privilege: `ptrace` stops a thread, and its stack is unwound from the
//! tables that programs carry for exceptions. The profiler samples an execution, and a keeper takes a snapshot before
//! it kills one.

pub mod blame;
mod elf;
mod go;
mod maps;
mod node;
pub mod profile;
pub mod profiler;
mod python;
pub mod snapshot;
mod stall;
mod symbols;
mod unwind;
mod waits;
