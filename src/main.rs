fn main() -> std::process::ExitCode {
    runproof::main()
}
