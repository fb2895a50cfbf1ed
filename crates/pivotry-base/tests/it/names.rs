//! Finding columns by name.

use pivotry_base::names::{find, nearest};

#[test]
fn an_exact_name_wins_and_letter_case_decides_only_alone() {
    let names = ["ID", "id", "Größe"];
    assert_eq!(find("id", names).unwrap(), 1);
    assert_eq!(find("GRÖßE", names).unwrap(), 2);
    assert_eq!(
        find("Id", names).unwrap_err().help(),
        Some("spell it exactly as one of 'ID', 'id'")
    );
}

#[test]
fn an_unknown_name_gets_the_nearest_or_the_list() {
    let help = |wanted| find(wanted, ["amount", "x"]).unwrap_err().help().unwrap().to_owned();
    assert_eq!(help("amuont"), "did you mean 'amount'?");
    assert_eq!(help("y"), "the columns are 'amount', 'x'");
    assert_eq!(nearest("", ["a"]), None);
}
