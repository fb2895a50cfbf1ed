//! The types that a script can name, and the conversions between them.

use crate::error::EXCEPTIONS;
use crate::time::{Form, parse_instant};
use crate::value::Part;
use crate::{Error, Heap, Result, Value};

/// A declared type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Type {
    class: Class,
    /// Whether it is a primitive's class, such as `Integer`, which admits null.
    is_boxed: bool,
    pub(crate) dimensions: u8,
}

/// Numbers come first, each wider than the one before.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Class {
    Byte,
    Short,
    Char,
    Int,
    Long,
    Float,
    Double,
    Boolean,
    Any,
    Number,
    String,
    CharSequence,
    Collection,
    List,
    Set,
    Map,
    Function,
    Time(Form),
    /// The only class with the name at this place in `OTHERS`.
    Other(u8),
}

/// Each primitive type's name, and that of its class.
const PRIMITIVES: [(&str, &str, Class); 8] = [
    ("byte", "Byte", Class::Byte),
    ("short", "Short", Class::Short),
    ("char", "Character", Class::Char),
    ("int", "Integer", Class::Int),
    ("long", "Long", Class::Long),
    ("float", "Float", Class::Float),
    ("double", "Double", Class::Double),
    ("boolean", "Boolean", Class::Boolean),
];

const OTHERS: &[&str] = &[
    "Arrays",
    "ChronoField",
    "ChronoUnit",
    "Collections",
    "Collectors",
    "DateTimeFormatter",
    "DayOfWeek",
    "Duration",
    "Exception",
    "Iterator",
    "Locale",
    "Map.Entry",
    "Matcher",
    "Math",
    "Month",
    "Objects",
    "Optional",
    "Pattern",
    "Stream",
    "StringBuilder",
    "System",
    "TextStyle",
    "ZoneId",
];

impl Type {
    pub(crate) const ANY: Self = Self::of(Class::Any);

    const fn of(class: Class) -> Self {
        Self { class, is_boxed: false, dimensions: 0 }
    }

    pub(crate) fn named(name: &str) -> Option<Self> {
        if let Some(&(_, boxed, class)) =
            PRIMITIVES.iter().find(|(plain, boxed, _)| name == *plain || name == *boxed)
        {
            return Some(Self { is_boxed: name == boxed, ..Self::of(class) });
        }
        Some(Self::of(match name {
            "def" | "void" | "Object" | "Comparable" => Class::Any,
            "Number" => Class::Number,
            "String" => Class::String,
            "CharSequence" => Class::CharSequence,
            "Collection" | "Iterable" => Class::Collection,
            "List" | "ArrayList" | "LinkedList" => Class::List,
            "Set" | "HashSet" | "LinkedHashSet" | "TreeSet" | "SortedSet" => Class::Set,
            "Map" | "HashMap" | "LinkedHashMap" | "TreeMap" | "SortedMap" => Class::Map,
            "Function" | "BiFunction" | "Predicate" | "BiPredicate" | "Consumer" | "BiConsumer"
            | "Supplier" | "UnaryOperator" | "BinaryOperator" | "Comparator" | "Collector"
            | "ToDoubleFunction" | "ToIntFunction" | "ToLongFunction" => Class::Function,
            "ZonedDateTime" | "OffsetDateTime" => Class::Time(Form::Zoned),
            "Instant" => Class::Time(Form::Instant),
            "LocalDate" => Class::Time(Form::Date),
            "LocalDateTime" => Class::Time(Form::Local),
            "ZoneOffset" => return Self::named("ZoneId"),
            "DoubleStream" | "IntStream" | "LongStream" => return Self::named("Stream"),
            _ => match OTHERS.iter().position(|other| *other == name) {
                Some(place) => Class::Other(place as u8),
                None if EXCEPTIONS.iter().any(|(own, _)| *own == name) => {
                    return Self::named("Exception");
                }
                None => return None,
            },
        }))
    }

    /// The type of a literal.
    pub(crate) fn of_value(value: Value) -> Self {
        Self::of(match value {
            Value::Char(_) => Class::Char,
            Value::Int(_) => Class::Int,
            Value::Long(_) => Class::Long,
            Value::Float(_) => Class::Float,
            Value::Double(_) => Class::Double,
            _ => Class::Any,
        })
    }

    /// The type of arithmetic on two types, as far as that is known before the script runs.
    pub(crate) fn promoted(self, other: Self) -> Self {
        match self.is_number() && other.is_number() {
            true => Self::of(self.class.max(other.class).max(Class::Int)),
            false => Self::ANY,
        }
    }

    pub(crate) fn is_primitive(self) -> bool {
        self.class <= Class::Boolean && !self.is_boxed && self.dimensions == 0
    }

    fn is_number(self) -> bool {
        self.is_primitive() && self.class != Class::Boolean
    }

    /// The type of an array's items.
    pub(crate) fn item(self) -> Self {
        Self { dimensions: self.dimensions.saturating_sub(1), ..self }
    }

    /// What a variable holds before it is assigned.
    pub(crate) fn initial(self) -> Value {
        match self.class {
            _ if !self.is_primitive() => Value::Null,
            Class::Boolean => Value::Bool(false),
            _ => self.converted(Value::Int(0)).unwrap_or(Value::Null),
        }
    }

    /// `instanceof`.
    pub(crate) fn holds(self, value: Value) -> bool {
        match (self.class, value) {
            (_, Value::Array(_, item)) if self.dimensions > 0 => {
                self.item() == item || self.item() == Self::ANY && !item.is_primitive()
            }
            (_, Value::Null) => false,
            _ if self.dimensions > 0 => false,
            (Class::Any, _)
            | (Class::Boolean, Value::Bool(_))
            | (Class::String | Class::CharSequence, Value::Text(_))
            | (Class::CharSequence, Value::Builder(_))
            | (Class::List, Value::List(_) | Value::Field(_))
            | (Class::Set, Value::Set(_) | Value::View(_, Part::Keys | Part::Entries))
            | (Class::Map, Value::Map(_) | Value::Doc)
            | (Class::Function, Value::Function(_)) => true,
            (Class::Number, value) => value.as_double().is_some(),
            (Class::Collection, value) => value.is_collection(),
            (Class::Time(own), Value::Time(_, _, form)) => own == form,
            (Class::Other(place), value) => OTHERS[usize::from(place)] == value.class_name(),
            (class, value) => class == Self::of_value(value).class,
        }
    }

    /// A value that is assigned or passed. A number may change its type only if it loses no digits that
    /// Java would keep.
    #[inline]
    pub(crate) fn assigned(self, value: Value, heap: &mut Heap) -> Result<Value> {
        match (self.class, value, self.dimensions) {
            (Class::Any, _, 0)
            | (Class::Int, Value::Int(_), 0)
            | (Class::Long, Value::Long(_), 0)
            | (Class::Double, Value::Double(_), 0) => Ok(value),
            _ => {
                let cast = self.cast(value, heap)?;
                let is_narrowed = match self.class {
                    Class::Float => matches!(value, Value::Double(_)),
                    class => class <= Class::Long && cast.as_long() != value.as_long(),
                };
                if is_narrowed { Err(self.refusal(value, " without a cast")) } else { Ok(cast) }
            }
        }
    }

    /// A value after a cast that the script spells out.
    pub(crate) fn cast(self, value: Value, heap: &mut Heap) -> Result<Value> {
        if self.holds(value) || value == Value::Null && !self.is_primitive() {
            return Ok(value);
        }
        let cast = match (self.class, value) {
            _ if self.dimensions > 0 => None,
            (Class::Char, Value::Text(id)) => {
                let mut units = heap.str(id).encode_utf16();
                units.next().filter(|_| units.next().is_none()).map(Value::Char)
            }
            (Class::String, Value::Char(_)) => Some(heap.printed(value)?),
            // Files have no mapping, so a date may have arrived as text.
            (Class::Time(Form::Zoned), Value::Text(id)) => {
                parse_instant(heap.str(id)).map(Value::time)
            }
            _ => self.converted(value),
        };
        cast.ok_or_else(|| self.refusal(value, ""))
    }

    /// A number as this numeric type, by Java's rules for casts.
    fn converted(self, value: Value) -> Option<Value> {
        let double = value.as_double()?;
        let long = value.as_long().unwrap_or(double as i64);
        let int = value.as_long().map_or(double as i32, |long| long as i32);
        Some(match self.class {
            Class::Byte => Value::Int((int as i8).into()),
            Class::Short => Value::Int((int as i16).into()),
            Class::Char => Value::Char(int as u16),
            Class::Int => Value::Int(int),
            Class::Long => Value::Long(long),
            Class::Float => Value::Float(double as f32),
            Class::Double => Value::Double(double),
            _ => return None,
        })
    }

    #[cold]
    fn refusal(self, value: Value, unless: &str) -> Error {
        let name = match (PRIMITIVES.iter().find(|own| own.2 == self.class), self.class) {
            (Some((name, ..)), _) => (*name).to_owned(),
            (_, Class::Any) => "def".to_owned(),
            (_, Class::Time(form)) => form.class_name().to_owned(),
            (_, Class::Other(place)) => OTHERS[usize::from(place)].to_owned(),
            (_, class) => format!("{class:?}"),
        };
        let (from, brackets) = (value.class_name(), "[]".repeat(self.dimensions.into()));
        let class =
            if value == Value::Null { "NullPointerException" } else { "ClassCastException" };
        Error::thrown(class, format!("cannot convert {from} to {name}{brackets}{unless}"))
    }
}
