//! Scripts that are too deep to write out as cases.

use crate::outcome;

#[test]
fn nesting_is_refused_before_the_stack_ends() {
    let many = |part: &str| part.repeat(20_000);
    for source in [
        many("("),
        many("["),
        many("{"),
        many("-") + "1",
        many("!") + "true",
        many("1 + ") + "1",
        many("(int)") + "1",
        many("x -> ") + "1",
        many("if (true) ") + "1",
        many("true ? 1 : ") + "1",
        "[]".to_owned() + &many(".size()"),
    ] {
        let found = outcome(&source);
        assert!(found.starts_with("error: the script nests more than 400 deep"), "{found}");
    }
}

#[test]
fn what_is_only_long_runs() {
    assert_eq!(outcome(&("1 + ".repeat(300) + "1")), "301");
    assert_eq!(outcome(&("if (false) { 1 } else ".repeat(2000) + "{ 2 }")), "2");
    assert_eq!(outcome(&format!("int n = 0; {} n", "n++;".repeat(5000))), "5000");
}

#[test]
fn the_deepest_expression_fits_in_the_deepest_call() {
    let source = format!("int f(int n) {{ n == 0 ? 0 : f(n - 1){} }} f(990)", " + 1".repeat(350));
    assert_eq!(outcome(&source), "346500");
}
