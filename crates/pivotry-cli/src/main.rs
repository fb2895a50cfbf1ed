//! The `pivotry` program.

fn main() -> std::process::ExitCode {
    pivotry_cli::main(std::env::args_os().collect()).into()
}
