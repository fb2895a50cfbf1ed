//! The keys of a job that are about time passing.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Serialize, Serializer};

use super::Text;
use super::keys::{At, Read};

/// The units of a duration, in milliseconds.
const UNITS: [(&str, u64); 5] =
    [("ms", 1), ("s", 1_000), ("m", 60_000), ("h", 3_600_000), ("d", 86_400_000)];

/// Keeps input rows out of the result until they are old enough. A row with no time does not wait.
#[derive(Clone, Debug, Default, PartialEq, Serialize, JsonSchema)]
#[schemars(deny_unknown_fields)]
pub struct Hold {
    /// The input's column, or an expression, that gives a row's time.
    pub time: Text,
    /// How far before now that time must lie, such as `90s` or `2h`; by default 0.
    #[schemars(with = "String")]
    #[serde(serialize_with = "spell")]
    pub delay: Duration,
    /// A constant time that stands for now, such as `date_trunc('day', now())`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub before: Option<Text>,
}

impl Read for Hold {
    fn read(at: At) -> pivotry_base::Result<Self> {
        at.keys(|keys| Self {
            time: keys.require("time"),
            delay: keys.take("delay"),
            before: keys.take("before"),
        })
    }
}

/// Writes a duration in the largest unit of which it is a whole number.
fn spell<S: Serializer>(duration: &Duration, serializer: S) -> Result<S::Ok, S::Error> {
    let millis = duration.as_millis();
    let (unit, size) = UNITS
        .into_iter()
        .rfind(|&(_, size)| millis.is_multiple_of(size.into()))
        .unwrap_or(UNITS[0]);
    serializer.collect_str(&format_args!("{}{unit}", millis / u128::from(size)))
}

pub(super) fn spell_if_set<S: Serializer>(
    duration: &Option<Duration>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    match duration {
        Some(duration) => spell(duration, serializer),
        None => serializer.serialize_none(),
    }
}

/// A whole number and a unit.
impl Read for Duration {
    fn read(at: At) -> pivotry_base::Result<Self> {
        let text: String = at.read()?;
        let millis = UNITS.iter().find_map(|(unit, millis)| {
            text.strip_suffix(unit)?.trim_end().parse::<u64>().ok()?.checked_mul(*millis)
        });
        millis.map(Self::from_millis).ok_or_else(|| {
            at.error(format!("'{}' takes a duration, not '{text}'", at.key))
                .with_help("write a whole number and one of ms, s, m, h or d, such as 30s")
        })
    }
}
