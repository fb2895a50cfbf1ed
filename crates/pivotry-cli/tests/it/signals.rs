//! A closed pipe, a limit on the size of files, and Ctrl-C.

use std::io::Write;
use std::process::{Command, Stdio};
use std::sync::Arc;

use crate::shell::{PROGRAM, Shell, entries};

#[test]
fn a_closed_pipe_is_a_quiet_success() {
    let outcome =
        Shell::empty().run("(echo n; seq 300000) > in.csv; pivotry convert in.csv | head -n 1");
    assert_eq!((outcome.status, outcome.out.as_str(), outcome.err.as_str()), (Some(0), "n\n", ""));
}

#[test]
fn a_limit_on_the_size_of_files_is_an_error_like_a_full_disk() {
    let shell = Shell::empty();
    let outcome =
        shell.run("(echo n; seq 30000) > in.csv; ulimit -f 8; pivotry convert in.csv -o out.csv");
    assert_eq!(outcome.status, Some(1));
    assert!(outcome.err.contains("cannot write out.csv"), "{}", outcome.err);
    assert_eq!(entries(&shell.path("")), [shell.path("in.csv")]);
}

#[test]
fn a_signal_leaves_the_earlier_output_and_nothing_else() {
    // Under nohup the program would inherit an ignored hangup. A handled one is not inherited.
    signal_hook::flag::register(signal_hook::consts::SIGHUP, Arc::default()).unwrap();
    for signal in ["INT", "TERM", "HUP"] {
        assert_eq!(signalled(Command::new(PROGRAM), signal), (Some(130), true), "{signal}");
    }
}

#[test]
fn a_run_under_nohup_outlives_its_terminal() {
    let mut nohup = Command::new("nohup");
    nohup.arg(PROGRAM);
    assert_eq!(signalled(nohup, "HUP"), (Some(0), false));
}

/// The status of a run that is sent a signal, and whether the earlier output is still there.
fn signalled(mut command: Command, signal: &str) -> (Option<i32>, bool) {
    let shell = Shell::empty();
    shell.write("out.csv", "earlier");
    let mut program = command
        .args(["convert", "-", "-o", "out.csv", "--temp-dir", "."])
        .current_dir(shell.path(""))
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    // This is more than a pipe holds, so once it is written the program is at work.
    let mut input = program.stdin.take().unwrap();
    input.write_all(format!("n\n{}", "1\n".repeat(200_000)).as_bytes()).unwrap();
    shell.output(&format!("kill -{signal} {}", program.id()));
    // Ctrl-C ends the program that feeds a pipe too, and that end must not pass for the real one.
    drop(input);
    let status = program.wait().unwrap().code();
    assert_eq!(entries(&shell.path("")), [shell.path("out.csv")]);
    (status, shell.read("out.csv") == "earlier")
}
