//! Each line of the files in `cases/` is a script, ` ==> `, and what it prints or how its error starts.

fn check(cases: &str) {
    let lines = cases.lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
    let wrong = lines.filter_map(|line| {
        let (source, expected) = line.rsplit_once(" ==> ").expect("a case has an arrow");
        let found = crate::outcome(source);
        let is_right =
            found == expected || expected.starts_with("error: ") && found.starts_with(expected);
        (!is_right).then(|| format!("{source}\n  expected {expected}\n  found    {found}\n"))
    });
    let wrong: String = wrong.collect();
    assert!(wrong.is_empty(), "\n{wrong}");
}

#[test]
fn syntax() {
    check(include_str!("cases/syntax.txt"));
}

#[test]
fn numbers() {
    check(include_str!("cases/numbers.txt"));
}

#[test]
fn strings() {
    check(include_str!("cases/strings.txt"));
}

#[test]
fn collections() {
    check(include_str!("cases/collections.txt"));
}

#[test]
fn dates() {
    check(include_str!("cases/dates.txt"));
}

#[test]
fn runaway_scripts() {
    check(include_str!("cases/runaway.txt"));
}
