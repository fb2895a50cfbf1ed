//! Points on the earth, and the tiles of Web Mercator maps.

use std::f64::consts::PI;
use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, Float64Array, Int64Array, StringArray, StructArray, new_empty_array,
};
use arrow::buffer::OffsetBuffer;
use arrow::datatypes::{DataType, Field, Float64Type, Int64Type};
use pivotry_base::spell::{Notation, Speller};
use pivotry_base::{Error, Result};

use super::Builtin;
use crate::aggregate::lists::{lists, offsets};
use crate::document::point::{self, Point};
use crate::expr::{Call, Kernel};

pub(super) const FUNCTIONS: &[Builtin] = &[
    Builtin(&["geo_points"], points),
    Builtin(&["geo_tile"], tile),
    Builtin(&["geo_tile_polygon"], polygon),
];

/// The finest zoom, and so the bits that a tile's number has for its column and for its row.
const FINEST: i64 = 29;

/// A kernel of one argument, whose type is what it makes of no rows.
fn unary(
    call: &Call,
    compute: impl Fn(&ArrayRef) -> Result<ArrayRef> + Send + Sync + 'static,
) -> Result<Kernel> {
    let data_type = compute(&new_empty_array(&call.data_type(0)))?.data_type().clone();
    Ok(Kernel::new(data_type, move |values, _| compute(values[0].array())))
}

fn points(call: &mut Call) -> Result<Kernel> {
    call.takes(1..=1)?;
    let field = call.arguments[0].field("");
    let kernel = unary(call, move |values| {
        let spelt = Speller::new(values, Some(&field), Notation::Json)?.all(values.len())?;
        let (mut points, mut lengths) = (Vec::<Point>::new(), Vec::new());
        for json in &spelt {
            let before = points.len();
            json.map_or(Ok(()), |json| point::read(json, &mut points))?;
            lengths.push(points.len() - before);
        }
        let axes = ["lat", "lon"].into_iter().enumerate().map(|(axis, name)| {
            let degrees = Float64Array::from_iter_values(points.iter().map(|point| point[axis]));
            (Arc::new(Field::new(name, DataType::Float64, true)), Arc::new(degrees) as ArrayRef)
        });
        let points = StructArray::from(Vec::from_iter(axes));
        lists(offsets(lengths.into_iter())?, Arc::new(points), None)
    });
    Ok(kernel?.seeing_nulls())
}

fn tile(call: &mut Call) -> Result<Kernel> {
    call.takes(3..=3)?;
    (0..2).try_for_each(|at| call.float(at))?;
    let zoom = call.constant_integer(2)?;
    if !(0..=FINEST).contains(&zoom) {
        return Err(Error::job(format!("the zoom must be from 0 to {FINEST}, not {zoom}")));
    }
    let tiles = (1_i64 << zoom) as f64;
    let place = move |share: f64| (share * tiles).floor().clamp(0.0, tiles - 1.0) as i64;
    Ok(Kernel::new(DataType::Int64, move |values, rows| {
        let [lats, lons] = [0, 1].map(|at| values[at].numbers::<Float64Type>());
        let number = |row| {
            let column = place((lons(row)? + 180.0) / 360.0);
            let row = place(0.5 - lats(row)?.to_radians().sin().atanh() / (2.0 * PI));
            Some((zoom << FINEST | column) << FINEST | row)
        };
        Ok(Arc::new((0..rows).map(number).collect::<Int64Array>()))
    }))
}

fn polygon(call: &mut Call) -> Result<Kernel> {
    call.takes(1..=1)?;
    call.integer(0)?;
    unary(call, |tiles| {
        let degrees =
            tiles.as_primitive::<Int64Type>().values().iter().flat_map(|&tile| ring(tile));
        let mut nested: ArrayRef = Arc::new(Float64Array::from_iter_values(degrees.flatten()));
        for length in [2, 5, 1] {
            let ends = OffsetBuffer::from_repeated_length(length, nested.len() / length);
            nested = lists(ends, nested, None)?;
        }
        let kind = StringArray::from_iter_values(std::iter::repeat_n("polygon", tiles.len()));
        let fields = vec![
            Field::new("type", DataType::Utf8, true),
            Field::new("coordinates", nested.data_type().clone(), true),
        ];
        let columns = vec![Arc::new(kind), nested];
        Ok(Arc::new(StructArray::try_new(fields.into(), columns, tiles.nulls().cloned())?))
    })
}

/// The corners as `[lon, lat]`, from the south-east and clockwise.
fn ring(tile: i64) -> [[f64; 2]; 5] {
    let part = |shift: i64| (tile >> shift & ((1 << FINEST) - 1)) as f64;
    let (tiles, column, row) = (part(2 * FINEST).exp2(), part(FINEST), part(0));
    let [west, east] = [column, column + 1.0].map(|edge| edge / tiles * 360.0 - 180.0);
    let [north, south] =
        [row, row + 1.0].map(|edge| (PI * (1.0 - 2.0 * edge / tiles)).sinh().atan().to_degrees());
    [[east, south], [west, south], [west, north], [east, north], [east, south]]
}
