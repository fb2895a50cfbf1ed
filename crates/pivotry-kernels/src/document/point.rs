//! The spellings of a point on the earth.

use pivotry_base::{Error, Result};
use serde_json::Value;

use super::json::parse;

const GEOHASH_DIGITS: &str = "0123456789bcdefghjkmnpqrstuvwxyz";

/// Latitude and longitude, in degrees.
pub(crate) type Point = [f64; 2];

/// Adds the points in a JSON value, which may be a list of them.
pub(crate) fn read(json: &str, points: &mut Vec<Point>) -> Result<()> {
    let is_on_earth = |[lat, lon]: &Point| lat.abs() <= 90.0 && lon.abs() <= 180.0;
    let before = points.len();
    add(&parse(json)?, points).filter(|()| points[before..].iter().all(is_on_earth)).ok_or_else(
        || {
            let shown: String = json.chars().take(60).collect();
            Error::data(format!("{shown} is not a point")).with_help(
                "a point is {lat, lon}, 'lat,lon', [lon, lat], a WKT or GeoJSON point or a geohash, \
                with a latitude of at most 90 and a longitude of at most 180",
            )
        },
    )
}

fn add(value: &Value, points: &mut Vec<Point>) -> Option<()> {
    match value {
        Value::Null => {}
        Value::String(text) => points.push(of_text(text.trim())?),
        Value::Array(items) if items.first().is_some_and(Value::is_number) => {
            // A third number is a height. More are the pairs of a list that was flattened.
            for pair in items.chunks(if items.len() == 3 { 3 } else { 2 }) {
                points.push([pair.get(1)?.as_f64()?, pair[0].as_f64()?]);
            }
        }
        Value::Array(items) => items.iter().try_for_each(|item| add(item, points))?,
        Value::Object(members) if members.values().all(Value::is_null) => {}
        Value::Object(_) if let Some(kind) = value["type"].as_str() => {
            kind.eq_ignore_ascii_case("point").then(|| add(&value["coordinates"], points))??;
        }
        Value::Object(_) => {
            let degrees =
                |name| value[name].as_f64().or_else(|| value[name].as_str()?.parse().ok());
            points.push([degrees("lat")?, degrees("lon")?]);
        }
        _ => return None,
    }
    Some(())
}

fn of_text(text: &str) -> Option<Point> {
    fn pair<'a>(numbers: impl Iterator<Item = &'a str>) -> Option<[f64; 2]> {
        let numbers = numbers.map(|number| number.trim().parse().ok());
        match numbers.collect::<Option<Vec<f64>>>()?[..] {
            [first, second] | [first, second, _] => Some([first, second]),
            _ => None,
        }
    }
    if let Some((kind, inside)) = text.strip_suffix(')').and_then(|text| text.split_once('(')) {
        let [lon, lat] = pair(inside.split_whitespace())?;
        kind.trim().eq_ignore_ascii_case("point").then_some([lat, lon])
    } else if text.contains(',') {
        pair(text.split(','))
    } else {
        of_geohash(text)
    }
}

/// The south-west corner of a geohash's cell. Its bits halve longitude and latitude in turn.
fn of_geohash(hash: &str) -> Option<Point> {
    let (mut corner, mut size, mut axis) = ([-90.0, -180.0], [180.0, 360.0], 1);
    for digit in hash.chars() {
        let bits = GEOHASH_DIGITS.find(digit)?;
        for bit in (0..5).rev() {
            size[axis] /= 2.0;
            corner[axis] += size[axis] * ((bits >> bit) & 1) as f64;
            axis = 1 - axis;
        }
    }
    (1..=12).contains(&hash.len()).then_some(corner)
}
