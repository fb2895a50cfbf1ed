//! The narrowest type that holds some JSON values. Merging is associative, so the type does not depend
//! on how the rows were cut into batches.

use indexmap::IndexMap;
use pivotry_base::types::{decimal, decimal_shape};
use pivotry_painless::{DATE_KEY, TYPED_KEY, parse_instant};
use serde_json::Value;

/// Objects with more keys than this between them are maps, whatever their values.
const MOST_MEMBERS: usize = 1000;

/// The integers up to this size are all doubles too.
const EXACT_IN_DOUBLE: u64 = 1 << f64::MANTISSA_DIGITS;

/// No flat type has a longer name, and the parser of names recurses.
const LONGEST_TYPE_NAME: usize = 80;

/// The shape under each key, in order of first appearance.
pub(super) type Members = IndexMap<String, Shape>;

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) enum Shape {
    #[default]
    Null,
    Boolean,
    Integer {
        fits_double: bool,
    },
    Double,
    Time,
    Text,
    /// Values of an Arrow type that a pipeline has only moved, and their shape beside any others.
    Typed(String, Box<Shape>),
    List(Box<Shape>),
    Struct {
        members: Members,
        /// Whether every object has all the keys.
        is_regular: bool,
    },
    Map(Box<Shape>),
    /// Values that have no type in common.
    Json,
}

/// The text and the microseconds of an instant, if an object stands for one.
pub(super) fn instant(value: &Value) -> Option<(&str, i64)> {
    let text = value.as_object().filter(|members| members.len() == 1)?.get(DATE_KEY)?.as_str()?;
    Some((text, parse_instant(text)?))
}

/// The name of a type, a spelling and the plain value, if an object stands for a value of that type.
pub(super) fn typed(value: &Value) -> Option<(&str, &str, &Value)> {
    let parts = value.as_object().filter(|members| members.len() == 1)?.get(TYPED_KEY)?;
    let [name, spelling, plain] = &parts.as_array()?[..] else { return None };
    Some((name.as_str().filter(|name| name.len() <= LONGEST_TYPE_NAME)?, spelling.as_str()?, plain))
}

pub(super) fn merge_members(own: &mut Members, other: impl IntoIterator<Item = (String, Shape)>) {
    other.into_iter().for_each(|(name, shape)| own.entry(name).or_default().merge(shape));
}

/// The name of a type for the values of two. Where a row has equal decimals of two types, a pipeline
/// cannot tell which is which.
fn holding_both(name: String, other: &str) -> Option<String> {
    if name == other {
        return Some(name);
    }
    let shape = |name: &str| decimal_shape(&name.parse().ok()?);
    let ((a_digits, a_scale), (b_digits, b_scale)) = shape(&name).zip(shape(other))?;
    let scale = a_scale.max(b_scale);
    Some(decimal((a_digits - a_scale).max(b_digits - b_scale) + scale, scale)?.to_string())
}

fn merged(shapes: impl IntoIterator<Item = Shape>) -> Shape {
    shapes.into_iter().fold(Shape::Null, Shape::with)
}

impl Shape {
    pub(super) fn of(value: &Value) -> Self {
        match value {
            Value::Null => Self::Null,
            Value::Bool(_) => Self::Boolean,
            Value::Number(number) => match number.as_i64() {
                Some(whole) => {
                    Self::Integer { fits_double: whole.unsigned_abs() <= EXACT_IN_DOUBLE }
                }
                None if number.is_f64() => Self::Double,
                None => Self::Json,
            },
            Value::String(_) => Self::Text,
            Value::Array(items) => Self::List(Box::new(merged(items.iter().map(Self::of)))),
            _ if instant(value).is_some() => Self::Time,
            _ if let Some((name, _, plain)) = typed(value) => {
                Self::Typed(name.to_owned(), Box::new(Self::of(plain)))
            }
            Value::Object(members) => {
                let members = members.iter().map(|(name, member)| (name.clone(), Self::of(member)));
                Self::object(members.collect(), true)
            }
        }
    }

    fn object(members: Members, is_regular: bool) -> Self {
        match members.len() > MOST_MEMBERS {
            true => Self::Map(Box::new(merged(members.into_values()))),
            false => Self::Struct { members, is_regular },
        }
    }

    pub(super) fn merge(&mut self, other: Self) {
        *self = std::mem::take(self).with(other);
    }

    fn with(self, other: Self) -> Self {
        match (self, other) {
            (Self::Null, only) | (only, Self::Null) => only,
            (Self::Typed(name, a), Self::Typed(other, b)) => match holding_both(name, &other) {
                Some(name) => Self::Typed(name, Box::new(a.with(*b))),
                None => a.with(*b),
            },
            (Self::Typed(_, plain), other) => plain.with(other),
            (own, Self::Typed(_, plain)) => own.with(*plain),
            (Self::Integer { fits_double: a }, Self::Integer { fits_double: b }) => {
                Self::Integer { fits_double: a && b }
            }
            (Self::Integer { fits_double: true }, Self::Double)
            | (Self::Double, Self::Integer { fits_double: true }) => Self::Double,
            (Self::Time, Self::Text) | (Self::Text, Self::Time) => Self::Text,
            (Self::List(a), Self::List(b)) => Self::List(Box::new(a.with(*b))),
            (
                Self::Struct { mut members, is_regular },
                Self::Struct { members: more, is_regular: also },
            ) => {
                let counts = [members.len(), more.len()];
                merge_members(&mut members, more);
                let is_regular = is_regular && also && counts == [members.len(); 2];
                Self::object(members, is_regular)
            }
            (Self::Map(a), Self::Map(b)) => Self::Map(Box::new(a.with(*b))),
            (Self::Map(values), Self::Struct { members, .. })
            | (Self::Struct { members, .. }, Self::Map(values)) => {
                Self::Map(Box::new(values.with(merged(members.into_values()))))
            }
            (a, b) if a == b => a,
            _ => Self::Json,
        }
    }

    /// The same with its members sorted, for where their order would depend on the order of merging.
    fn by_name(self) -> Self {
        self.map_parts(Self::by_name).sorted()
    }

    fn sorted(mut self) -> Self {
        if let Self::Struct { members, .. } = &mut self {
            members.sort_keys();
        }
        self
    }

    fn map_parts(self, change: fn(Self) -> Self) -> Self {
        match self {
            Self::List(items) => Self::List(Box::new(change(*items))),
            Self::Map(values) => Self::Map(Box::new(change(*values))),
            Self::Struct { members, is_regular } => {
                let members = members.into_iter().map(|(name, shape)| (name, change(shape)));
                Self::Struct { members: members.collect(), is_regular }
            }
            flat => flat,
        }
    }

    /// The final shape: objects whose keys vary, and whose values are alike, are maps.
    pub(super) fn settled(self) -> Self {
        match self {
            Self::Map(values) => Self::Map(Box::new(values.by_name().settled())),
            Self::Struct { ref members, is_regular } if !is_regular || members.is_empty() => {
                let values = merged(members.values().cloned());
                match members.values().all(|member| member.keeps_type_in(&values)) {
                    true => Self::Map(Box::new(values.settled())),
                    false => self.map_parts(Self::settled),
                }
            }
            other => other.map_parts(Self::settled),
        }
    }

    /// Whether a shape that this was merged into only fills in what this leaves open.
    fn keeps_type_in(&self, wider: &Self) -> bool {
        match (self, wider) {
            (Self::Null, _) | (Self::Struct { .. }, Self::Map(_)) => true,
            (Self::List(own), Self::List(wider)) => own.keeps_type_in(wider),
            (Self::Struct { members, .. }, Self::Struct { members: wider, .. }) => {
                members.iter().all(|(name, own)| own.keeps_type_in(&wider[name]))
            }
            _ => std::mem::discriminant(self) == std::mem::discriminant(wider),
        }
    }
}
