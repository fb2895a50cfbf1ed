//! `DateTimeFormatter`, whose patterns are translated into those of `chrono`. Names are in English.

use std::fmt::Write;

use chrono::format::{Parsed, StrftimeItems};
use chrono::{Datelike, NaiveTime};

use super::dates::{Time, zone};
use super::{Function, Method};
use crate::machine::Run;
use crate::time::{Form, Zone, parse_iso};
use crate::{Error, Heap, Result, Value};

/// The formatters that have names, and their patterns. `f` is a fraction of as many digits as it needs.
const NAMED: [(&str, &str); 9] = [
    ("ISO_LOCAL_DATE", "yyyy-MM-dd"),
    ("ISO_DATE", "yyyy-MM-dd"),
    ("BASIC_ISO_DATE", "yyyyMMdd"),
    ("ISO_LOCAL_TIME", "HH:mm:ssf"),
    ("ISO_LOCAL_DATE_TIME", "yyyy-MM-dd'T'HH:mm:ssf"),
    ("ISO_OFFSET_DATE_TIME", "yyyy-MM-dd'T'HH:mm:ssfXXX"),
    ("ISO_ZONED_DATE_TIME", "yyyy-MM-dd'T'HH:mm:ssfXXX"),
    ("ISO_DATE_TIME", "yyyy-MM-dd'T'HH:mm:ssfXXX"),
    ("ISO_INSTANT", "yyyy-MM-dd'T'HH:mm:ssfXXX"),
];

/// The pattern for writing this time, or without one for reading.
fn translate(pattern: &str, time: Option<Time>) -> Result<String> {
    let clock = time.map(Time::clock).transpose()?;
    let (mut out, mut chars, mut is_quoted) = (String::new(), pattern.chars().peekable(), false);
    while let Some(letter) = chars.next() {
        if letter == '\'' && chars.next_if_eq(&'\'').is_none() {
            is_quoted = !is_quoted;
            continue;
        }
        if is_quoted || !letter.is_ascii_alphabetic() {
            out.extend(std::iter::repeat_n(letter, if letter == '%' { 2 } else { 1 }));
            continue;
        }
        let count = 1 + std::iter::from_fn(|| chars.next_if_eq(&letter)).count();
        let computed = match (letter, count, time.zip(clock)) {
            ('S', ..=9, Some((_, clock))) => {
                Some(clock.format("%9f").to_string()[..count].to_owned())
            }
            ('Q', 1 | 2, Some((_, clock))) => Some(format!("{:0count$}", clock.quarter())),
            ('Q', 3, Some((_, clock))) => Some(format!("Q{}", clock.quarter())),
            ('X', ..=3, Some((_, clock))) if clock.offset().local_minus_utc() == 0 => {
                Some("Z".to_owned())
            }
            ('V', 2, Some((time, _))) => Some(time.zone.to_string()),
            ('z', ..=3, Some((time, clock))) => Some(match time.zone.named() {
                Some(zone) => clock.with_timezone(&zone).format("%Z").to_string(),
                None => time.zone.to_string(),
            }),
            _ => None,
        };
        let specifier = computed.as_deref().or(specifier(letter, count, time.is_none()));
        out.push_str(specifier.ok_or_else(|| {
            let letters = letter.to_string().repeat(count);
            Error::argument(format!("'{letters}' is not supported in the pattern of a date"))
        })?);
    }
    Ok(out)
}

fn specifier(letter: char, count: usize, is_read: bool) -> Option<&'static str> {
    Some(match (letter, count) {
        ('y' | 'u', 2) => "%y",
        ('y' | 'u', _) => "%Y",
        ('Y', _) => "%G",
        ('M' | 'L', 1) => "%-m",
        ('M' | 'L', 2) => "%m",
        ('M' | 'L', 3) => "%b",
        ('M' | 'L', 4) => "%B",
        ('w', 1) => "%-V",
        ('w', 2) => "%V",
        ('d', 1) => "%-d",
        ('d', 2) => "%d",
        ('D', 1) => "%-j",
        ('D', 3) => "%j",
        ('E', ..=3) => "%a",
        ('E', 4) => "%A",
        ('a', 1) => "%p",
        ('H', 1) => "%-H",
        ('H', 2) => "%H",
        ('h', 1) => "%-I",
        ('h', 2) => "%I",
        ('m', 1) => "%-M",
        ('m', 2) => "%M",
        ('s', 1) => "%-S",
        ('s', 2) => "%S",
        ('f', 1) => "%.f",
        ('S', 3) => "%3f",
        ('S', 6) => "%6f",
        ('S', 9) => "%9f",
        ('X' | 'x' | 'Z', _) if is_read => "%#z",
        ('X' | 'x', 1) => "%:::z",
        ('X' | 'x', 2) | ('Z', ..=3) => "%z",
        ('X' | 'x', 3) | ('Z', 5) => "%:z",
        _ => return None,
    })
}

fn parts(run: &mut Run, formatter: Value) -> Result<(std::sync::Arc<str>, Option<Zone>)> {
    let Value::Formatter(pattern, zone) = formatter else {
        return Err(formatter.mismatch("a DateTimeFormatter"));
    };
    run.heap.spend(run.heap.str(pattern).len())?;
    Ok((run.heap.string(Value::Text(pattern))?, zone))
}

pub(super) fn format(run: &mut Run, formatter: Value, time: Value) -> Result<Value> {
    let ((pattern, zone), mut time) = (parts(run, formatter)?, Time::of(run, time)?);
    if matches!(time.form, Form::Zoned | Form::Instant) {
        time.zone = zone.unwrap_or(time.zone);
    }
    let mut text = String::new();
    write!(text, "{}", time.clock()?.format(&translate(&pattern, Some(time))?))
        .map_err(|_| Error::argument(format!("cannot write a date as '{pattern}'")))?;
    Ok(run.heap.text(text))
}

/// A text, in the pattern of the formatter that follows it or else in ISO 8601.
fn parse(run: &mut Run, arguments: &[Value], form: Form) -> Result<Value> {
    let text = run.heap.string(arguments[0])?;
    let parsed = match arguments.get(1).map(|formatter| parts(run, *formatter)).transpose()? {
        Some((pattern, zone)) => parse_as(&text, &translate(&pattern, None)?, zone),
        None => parse_iso(&text),
    };
    let malformed =
        || Error::thrown("DateTimeParseException", format!("cannot read '{text}' as a date"));
    let (micros, zone) = parsed.ok_or_else(malformed)?;
    Time { micros, zone, form }.into_form(form)
}

fn parse_as(text: &str, pattern: &str, zone: Option<Zone>) -> Option<(i64, Zone)> {
    let mut parsed = Parsed::new();
    chrono::format::parse(&mut parsed, text, StrftimeItems::new(pattern)).ok()?;
    let time =
        if parsed.hour_mod_12().is_some() { parsed.to_naive_time().ok()? } else { NaiveTime::MIN };
    let written = parsed.to_fixed_offset().ok().map(Zone::fixed).or(zone).unwrap_or(Zone::UTC);
    let micros = written.instant(parsed.to_naive_date().ok()?.and_time(time), None).ok()?;
    Some((micros, zone.unwrap_or(written)))
}

pub(super) fn method(name: &str, arguments: usize) -> Option<Method> {
    Some(match (name, arguments) {
        ("format", 1) => |run, this, a| format(run, this, a[0]),
        ("parse", 1) => |run, this, a| parse(run, &[a[0], this], Form::Zoned),
        ("withZone", 1) => |_, this, a| Ok(Value::Formatter(this.object()?, Some(zone(a[0])?))),
        ("withLocale", 1) => |_, this, _| Ok(this),
        _ => return None,
    })
}

pub(super) fn function(class: &str, name: &str, arguments: usize) -> Option<Function> {
    Some(match (class, name, arguments) {
        ("DateTimeFormatter", "ofPattern", 1 | 2) => |_, a| match a[0] {
            Value::Text(pattern) => Ok(Value::Formatter(pattern, None)),
            other => Err(other.mismatch("a String")),
        },
        ("ZonedDateTime" | "OffsetDateTime", "parse", 1 | 2) => |run, a| parse(run, a, Form::Zoned),
        ("Instant", "parse", 1) => |run, a| parse(run, a, Form::Instant),
        ("LocalDateTime", "parse", 1 | 2) => |run, a| parse(run, a, Form::Local),
        ("LocalDate", "parse", 1 | 2) => |run, a| parse(run, a, Form::Date),
        _ => return None,
    })
}

pub(super) fn constant(class: &str, name: &str, heap: &mut Heap) -> Option<Value> {
    let (_, pattern) =
        NAMED.iter().find(|(own, _)| class == "DateTimeFormatter" && *own == name)?;
    Some(Value::Formatter(heap.text(*pattern).id()?, (name == "ISO_INSTANT").then_some(Zone::UTC)))
}
