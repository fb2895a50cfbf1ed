//! A closed pipe, and Ctrl-C.

use std::io::Write;
use std::process::{Command, Stdio};

use crate::shell::{PROGRAM, Shell, entries};

#[test]
fn a_closed_pipe_is_a_quiet_success() {
    let outcome =
        Shell::empty().run("(echo n; seq 300000) > in.csv; pivotry convert in.csv | head -n 1");
    assert_eq!((outcome.status, outcome.out.as_str(), outcome.err.as_str()), (Some(0), "n\n", ""));
}

#[test]
fn ctrl_c_leaves_the_earlier_output_and_nothing_else() {
    let shell = Shell::empty();
    shell.write("out.csv", "earlier");
    let mut program = Command::new(PROGRAM)
        .args(["convert", "-", "-o", "out.csv", "--temp-dir", "."])
        .current_dir(shell.path(""))
        .stdin(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    // This is more than a pipe holds, so once it is written the program is at work.
    let mut input = program.stdin.take().unwrap();
    input.write_all(format!("n\n{}", "1\n".repeat(200_000)).as_bytes()).unwrap();
    shell.output(&format!("kill -INT {}", program.id()));
    // Ctrl-C ends the program that feeds a pipe too, and that end must not pass for the real one.
    drop(input);
    assert_eq!(program.wait().unwrap().code(), Some(130));
    assert_eq!(shell.read("out.csv"), "earlier");
    assert_eq!(entries(&shell.path("")), [shell.path("out.csv")]);
}
