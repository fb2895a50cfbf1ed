//! The groupings of a pivot.

use std::time::Duration;

use pivotry_base::{Error, Result, Wanted};

use super::fields::{Fields, Source, label};
use super::settings::{number, of_type, only_entry, parse_duration, required, whole_number, zone};
use crate::dialects::search::date_math::{in_zone, interval};
use crate::dialects::search::values::{Kind, Values};
use crate::job::{At, Keys, Text};

/// Each unit of the calendar, and its short spelling.
const CALENDAR: [(&str, &str); 8] = [
    ("second", "1s"),
    ("minute", "1m"),
    ("hour", "1h"),
    ("day", "1d"),
    ("week", "1w"),
    ("month", "1M"),
    ("quarter", "1q"),
    ("year", "1y"),
];

const USUAL_PRECISION: usize = 7;

#[derive(Debug)]
pub(super) struct Key {
    pub name: Text,
    pub source: Source,
    pub grouping: Grouping,
    /// Whether rows without a value get a null key, rather than being dropped.
    pub keeps_missing: bool,
}

#[derive(Debug)]
pub(super) enum Grouping {
    Terms,
    Histogram(f64),
    Dates(Periods),
    Tiles(usize),
}

/// The buckets of a date histogram.
#[derive(Debug)]
pub(super) struct Periods {
    width: Width,
    zone: Option<String>,
    /// How far their edges are moved, and whether backwards.
    offset: Option<(Duration, bool)>,
}

#[derive(Debug)]
enum Width {
    Calendar(&'static str),
    Fixed(Duration),
}

type Reader = fn(At) -> Result<(Source, Grouping)>;

const TYPES: &[(&str, Reader)] = &[
    ("terms", |at| Ok((source(at, |_| ())?.0, Grouping::Terms))),
    ("histogram", histogram),
    ("date_histogram", date_histogram),
    ("geotile_grid", |at| {
        let (source, precision) = source(at, |keys| keys.value("precision"))?;
        let precision = precision.map_or(Ok(USUAL_PRECISION), |at| whole_number(at, 0..=29))?;
        Ok((source, Grouping::Tiles(precision)))
    }),
];

fn source<'a, T>(at: At<'a>, rest: impl FnOnce(&mut Keys<'a>) -> T) -> Result<(Source, T)> {
    Source::read(at, |keys| {
        keys.ignore(&["missing_bucket", "shard_size"]);
        rest(keys)
    })
}

fn histogram(at: At) -> Result<(Source, Grouping)> {
    let (source, width) = source(at, |keys| keys.value("interval"))?;
    let width = required(at, "interval", width)?;
    match number(width)? {
        interval if interval > 0.0 => Ok((source, Grouping::Histogram(interval))),
        other => Err(width.error(format!("'interval' must be greater than 0, not {other}"))),
    }
}

fn date_histogram(at: At) -> Result<(Source, Grouping)> {
    let (source, (width, time_zone, offset)) = source(at, |keys| {
        let width = keys.value_of_any(&["calendar_interval", "fixed_interval", "interval"]);
        (width, keys.value("time_zone"), keys.value("offset"))
    })?;
    let width = width.ok_or_else(|| {
        at.error("'date_histogram' needs 'calendar_interval' or 'fixed_interval'")
    })?;
    let offset = offset.map(read_offset).transpose()?.filter(|(offset, _)| !offset.is_zero());
    Ok((
        source,
        Grouping::Dates(Periods { width: read_width(width)?, zone: zone(time_zone)?, offset }),
    ))
}

/// A duration, or a bare number of milliseconds.
fn millis(text: &str) -> Option<Duration> {
    let duration = parse_duration(text).or_else(|| text.parse().ok().map(Duration::from_millis));
    duration.filter(|duration| duration.subsec_nanos().is_multiple_of(1_000_000))
}

fn read_width(at: At) -> Result<Width> {
    let text: String = at.read()?;
    let unit = CALENDAR.iter().find(|(long, short)| text == *long || text == *short);
    match (at.key, unit, millis(&text).filter(|width| !width.is_zero())) {
        ("calendar_interval" | "interval", Some((unit, _)), _) => Ok(Width::Calendar(unit)),
        ("fixed_interval" | "interval", _, Some(width)) => Ok(Width::Fixed(width)),
        (key, ..) => Err(at.error(format!("'{key}' cannot be '{text}'")).with_help(
            "calendar_interval takes one second, minute, hour, day, week, month, quarter or year, \
            and fixed_interval a number of ms, s, m, h or d",
        )),
    }
}

fn read_offset(at: At) -> Result<(Duration, bool)> {
    let text: String = at.read()?;
    let offset = millis(text.strip_prefix(['+', '-']).unwrap_or(&text));
    let misfit = || at.error(format!("'offset' takes a duration such as +6h or -1d, not '{text}'"));
    Ok((offset.ok_or_else(misfit)?, text.starts_with('-')))
}

impl Periods {
    /// The start of the bucket that holds an instant in UTC.
    pub fn start(&self, instant: &str) -> String {
        let moved = |time: &str, is_undone: bool| match self.offset {
            Some((by, is_back)) => {
                format!("{time} {} {}", if is_back == is_undone { '+' } else { '-' }, interval(by))
            }
            None => time.to_owned(),
        };
        let time = in_zone(&moved(instant, true), self.zone.as_deref());
        let start = match self.width {
            Width::Calendar(unit) => format!("date_trunc('{unit}', {time})"),
            Width::Fixed(width) => format!("time_bucket({}, {time})", interval(width)),
        };
        moved(&if self.zone.is_some() { format!("to_instant({start})") } else { start }, false)
    }
}

impl Key {
    pub fn read(name: Text, at: At) -> Result<Self> {
        let (kind, body) = only_entry(at, "the type of a grouping")?;
        let (kind, read) = of_type("grouping", &kind, TYPES)?;
        let (source, grouping) = read(body.called(kind))?;
        let keeps_missing = body.get("missing_bucket").map_or(Ok(false), At::read)?;
        Ok(Self { name, source, grouping, keeps_missing })
    }

    /// A key of a `latest`.
    pub fn unique(name: String, field: Text) -> Self {
        let name = field.reworded(name);
        Self {
            name,
            source: Source::of_field(field),
            grouping: Grouping::Terms,
            keeps_missing: true,
        }
    }

    /// A row's values, before they are put into buckets.
    pub fn values(&self, input: &Fields) -> Result<Values> {
        let (source, label) = (&self.source, &label("grouping", &self.name));
        match self.grouping {
            Grouping::Terms => source.values(input, Kind::Text, label),
            Grouping::Histogram(_) => numbers(source, source.values(input, Kind::Float, label)?),
            Grouping::Dates(_) => {
                source.filled(source.given(input, Kind::Instant, label)?.instants())
            }
            Grouping::Tiles(zoom) => {
                let points = source.points(input, label)?;
                Ok(points
                    .map(Kind::Integer, |x| format!("geo_tile({x}['lat'], {x}['lon'], {zoom})")))
            }
        }
    }

    /// The keys for those values.
    pub fn buckets(&self, values: &Values) -> Values {
        match &self.grouping {
            Grouping::Terms | Grouping::Tiles(_) => values.clone(),
            Grouping::Histogram(width) => {
                let is_whole = width.fract() == 0.0 && *width < 1e15;
                let width = if is_whole { width.to_string() } else { format!("{width:?}") };
                values.map(Kind::Float, |x| format!("floor_to({x}, {width})"))
            }
            Grouping::Dates(periods) => values.map(Kind::Instant, |x| periods.start(x)),
        }
    }
}

/// The values of a source as numbers, which text is not.
pub(super) fn numbers(source: &Source, values: Values) -> Result<Values> {
    match (&source.field, values.kind) {
        (Some(field), Kind::Other) => {
            let message = format!("it needs numbers, which the field '{field}' does not hold");
            Err(Error::schema(message).at(field.location()))
        }
        (Some(field), Kind::Text) => {
            let message = format!("it needs numbers, but the field '{field}' is text");
            // In a text file one value may be at fault, which the source then adds.
            Err(Error::data(message)
                .with_text_use(field.as_str(), Wanted::Number)
                .at(field.location()))
        }
        _ => Ok(values.numbers()),
    }
}
