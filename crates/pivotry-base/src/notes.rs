//! What a run has to tell its user, gathered from all its threads.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};

use serde::{Deserialize, Serialize};

/// Why rows did not reach the result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Cause {
    /// Lines above the header of a text file.
    TitleLines,
    /// The row below the header of a text file, under `skip_units`.
    UnitsRows,
    /// The last rows of a text file, under `skip_footer`.
    FooterRows,
    /// Blank rows between the data rows of a text file.
    BlankRows,
    /// A closing row of a text file that holds the sums of the rows above.
    TotalRows,
    /// Malformed rows, set aside in the `rejects` file.
    Rejected,
    /// Rows that are not yet old enough for the job's `hold`.
    Held,
    /// Rows that a filter did not keep, or that a pipeline dropped.
    Filter,
    /// Error records: rows that a `require` dropped.
    Unmet,
    /// Rows whose `on` value is not among a pivot's `values`.
    OtherValues,
    /// Rows of nulls that an unpivot dropped.
    DropNulls,
    /// Rows with a null or empty list that an explode dropped.
    DropEmpty,
    /// Rows to which a pipeline gave the same `_id` as to a later one.
    Replaced,
}

/// The rows left out and the warnings of one run. Clones share them.
#[derive(Clone, Debug, Default)]
pub struct Notes(Arc<Mutex<Noted>>);

/// What [`Notes`] hold. All parts are sorted, so that they do not depend on the threads.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Noted {
    /// Rows left out, by cause.
    pub left_out: BTreeMap<Cause, u64>,
    /// The rows of [`Cause::Unmet`], by what was wrong with them.
    pub unmet: BTreeMap<String, u64>,
    /// Each distinct warning.
    pub warnings: BTreeSet<String>,
}

impl Notes {
    /// Counts rows that were left out.
    pub fn leave_out(&self, cause: Cause, rows: u64) {
        if rows > 0 {
            self.with(|noted| *noted.left_out.entry(cause).or_default() += rows);
        }
    }

    /// Counts rows that a `require` dropped.
    pub fn leave_out_unmet(&self, reason: String, rows: u64) {
        self.leave_out(Cause::Unmet, rows);
        self.with(|noted| *noted.unmet.entry(reason).or_default() += rows);
    }

    /// Adds a warning.
    pub fn warn(&self, warning: impl Into<String>) {
        self.with(|noted| noted.warnings.insert(warning.into()));
    }

    /// Adds what was noted elsewhere.
    pub fn add(&self, Noted { left_out, unmet, warnings }: &Noted) {
        self.with(|noted| {
            left_out
                .iter()
                .for_each(|(cause, rows)| *noted.left_out.entry(*cause).or_default() += rows);
            unmet
                .iter()
                .for_each(|(why, rows)| *noted.unmet.entry(why.clone()).or_default() += rows);
            noted.warnings.extend(warnings.iter().cloned());
        });
    }

    /// What has been noted so far.
    pub fn so_far(&self) -> Noted {
        self.with(|noted| noted.clone())
    }

    fn with<T>(&self, action: impl FnOnce(&mut Noted) -> T) -> T {
        action(&mut crate::lock(&self.0))
    }
}
