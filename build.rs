//! Links the binary at a fixed address. Otherwise the loader rewrites 440 KiB of its data, which every
//! forked workload inherits: that raises the least peak memory that can be reported, and slows each fork.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if std::env::var("CARGO_CFG_TARGET_ENV").is_ok_and(|library| library == "gnu") {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
}
