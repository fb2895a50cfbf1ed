//! Links the program at a fixed address on Linux.
//!
//! DataFusion brings 200,000 pointers that would otherwise be relocated at each start, which takes a third
//! as long as a small job.

fn main() {
    let is = |key, value| std::env::var(key).is_ok_and(|given| given == value);
    if is("CARGO_CFG_TARGET_OS", "linux")
        && is("CARGO_CFG_TARGET_ENV", "gnu")
        && is("CARGO_FEATURE_SQL", "1")
    {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
    println!("cargo::rerun-if-changed=build.rs");
}
