//! The aggregates of points on the earth.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, StringArray, StructArray};
use arrow::datatypes::{DataType, Field, Fields};
use pivotry_base::{Error, Result};
use serde_json::json;

use super::floats::{Fold, folded, means, need_numbers};
use super::{Arguments, State};
use crate::document::json_field;

const COORDINATES: [&str; 2] = ["lat", "lon"];

pub(super) fn centroid(arguments: &Arguments) -> Result<State> {
    if arguments.values.len() == 2 {
        need_numbers(arguments)?;
        return folded::<Centroid, 2, 3>(None);
    }
    need_point(arguments, "for two columns, write geo_centroid(lat, lon)")?;
    folded::<Centroid, 2, 3>(Some(COORDINATES))
}

pub(super) fn bounds(arguments: &Arguments) -> Result<State> {
    need_point(arguments, "for two columns, write geo_bounds({lat: y, lon: x})")?;
    let wraps = arguments
        .values
        .get(1)
        .map_or(Some(true), |wraps| wraps.as_literal()?.as_boolean_opt()?.iter().next()?);
    match wraps {
        Some(true) => folded::<Bounds<true>, 2, 6>(Some(COORDINATES)),
        Some(false) => folded::<Bounds<false>, 2, 6>(Some(COORDINATES)),
        None => Err(Error::job(format!("{} needs true or false after the point", arguments.call))),
    }
}

fn need_point(arguments: &Arguments, help: &str) -> Result<()> {
    let has_number = |fields: &Fields, name| {
        fields.find(name).is_some_and(|(_, field)| field.data_type().is_numeric())
    };
    match arguments.value_type(0) {
        DataType::Struct(fields) if COORDINATES.iter().all(|name| has_number(fields, name)) => {
            Ok(())
        }
        _ => {
            let message = format!("{} needs a struct with the numbers lat and lon", arguments.call);
            Err(Error::schema(message).with_help(help))
        }
    }
}

/// The plain means of latitude and longitude.
struct Centroid;

impl Fold<2, 3> for Centroid {
    fn of([lat, lon]: [f64; 2]) -> [f64; 3] {
        [lat, lon, 1.0]
    }

    fn results(states: impl ExactSizeIterator<Item = [f64; 3]> + Clone) -> ArrayRef {
        let means = [0, 1].map(|axis| means(states.clone().map(|state| [state[axis], state[2]])));
        let fields = COORDINATES.map(|name| Field::new(name, DataType::Float64, true));
        let nulls = means[0].nulls().cloned();
        Arc::new(StructArray::new(fields.into_iter().collect(), means.into(), nulls))
    }
}

/// The greatest of the latitudes, of the eastern longitudes and of the western ones, each followed by
/// the greatest of their negatives. If it `WRAPS`, the box crosses the date line where that is narrower.
struct Bounds<const WRAPS: bool>;

const NONE: f64 = f64::NEG_INFINITY;

impl<const WRAPS: bool> Fold<2, 6> for Bounds<WRAPS> {
    const EMPTY: [f64; 6] = [NONE; 6];

    fn of([lat, lon]: [f64; 2]) -> [f64; 6] {
        let [lat, lon] = [lat + 0.0, lon + 0.0];
        if lon >= 0.0 {
            [lat, -lat, lon, -lon, NONE, NONE]
        } else {
            [lat, -lat, NONE, NONE, lon, -lon]
        }
    }

    fn merge(state: [f64; 6], other: [f64; 6]) -> [f64; 6] {
        std::array::from_fn(|part| state[part].max(other[part]))
    }

    fn results(states: impl ExactSizeIterator<Item = [f64; 6]>) -> ArrayRef {
        let shapes = Vec::from_iter(states.map(|state| shape(state, WRAPS)));
        let kinds: StringArray = shapes.iter().map(|shape| Some(shape.as_ref()?.0)).collect();
        let corners: StringArray = shapes.iter().map(|shape| Some(&shape.as_ref()?.1)).collect();
        let fields = vec![Field::new("type", DataType::Utf8, true), json_field("coordinates")];
        let nulls = kinds.nulls().cloned();
        Arc::new(StructArray::new(fields.into(), vec![Arc::new(kinds), Arc::new(corners)], nulls))
    }
}

/// The kind of a box and its corners, as in GeoJSON.
fn shape(state: [f64; 6], wraps: bool) -> Option<(&'static str, String)> {
    let [north, south, east_max, east_min, west_max, west_min] = state;
    let [south, east_min, west_min] = [-south, -east_min, -west_min];
    let (mut west, mut east) = (west_min.min(east_min), east_max.max(west_max));
    if wraps && 360.0 - (east_min - west_max) < east - west && east_max.min(west_max) != NONE {
        (west, east) = (east_min, west_max);
    }
    let (first, across) = ([west, north], [east, south]);
    let (kind, corners) = match (west == east, north == south) {
        _ if north == NONE => return None,
        (true, true) => ("point", json!(first)),
        (false, false) => {
            ("polygon", json!([[first, [east, north], across, [west, south], first]]))
        }
        _ => ("linestring", json!([first, across])),
    };
    Some((kind, corners.to_string()))
}
