use std::process::ExitCode;

fn main() -> ExitCode {
    // A keeper must take over before clap or tokio allocates anything or starts a thread.
    let name = std::env::args_os().next().unwrap_or_default();
    runproof::keeper::take_over(&name).unwrap_or_else(runproof::cli::main)
}
