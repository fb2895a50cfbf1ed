//! Many files as one table: columns united by name, with those that their paths add.

use std::any::Any;
use std::collections::{BTreeSet, HashMap};
use std::ops::Range;
use std::slice;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, DictionaryArray, Int32Array, StringArray, new_null_array};
use arrow::datatypes::{DataType, Field, FieldRef, Fields, Schema, SchemaRef};
use pivotry_base::coded::coded_batch;
use pivotry_base::types::{as_json, common_field_type, is_json, parse_type, type_name};
use pivotry_base::{
    Batches, Error, ErrorKind, Notes, ReadOptions, Result, Scan, TextUse, Wanted, convert,
};
use rayon::prelude::*;

use crate::ahead::Fetched;
use crate::conform::{conform, map_leaves, narrow, retyped};
use crate::folders::FolderKey;
use crate::input::in_order;
use crate::prune::{Bounds, Contents, may_hold};
use crate::{Fetch, Piece, Pieces, Source, text};

/// A file that stores its types, or successive text files that are typed together.
#[derive(Clone)]
pub(crate) struct Part {
    pub(crate) source: Arc<dyn Source>,
    pub(crate) files: usize,
    /// The name of its first file.
    pub(crate) name: String,
}

/// A column that comes from the paths of the files, with a value for each file.
#[derive(Clone)]
struct PathColumn {
    name: String,
    values: ArrayRef,
}

/// One table from parts, given the name and the folder keys of each of their files.
pub(crate) fn unite(
    mut parts: Vec<Part>,
    files: Vec<(String, Vec<FolderKey>)>,
    options: &ReadOptions,
) -> Result<Arc<dyn Source>> {
    let mut path_columns = folder_columns(&files, options)?;
    if let [only] = &parts[..] {
        if path_columns.is_empty() && options.filename.is_none() {
            return Ok(Arc::clone(&only.source));
        }
    } else {
        // Whether types have something in common must not depend on a sample.
        for part in &mut parts {
            part.source = part.source.settled()?.unwrap_or_else(|| Arc::clone(&part.source));
        }
        parts = reconciled(parts)?;
    }
    if let Some(name) = &options.filename {
        let is_stored = |part: &Part| part.source.schema().index_of(name).is_ok();
        if parts.iter().any(is_stored) || path_columns.iter().any(|column| column.name == *name) {
            return Err(Error::schema(format!("the input has a column '{name}' already"))
                .with_help("give --filename another name"));
        }
        let names = StringArray::from_iter_values(files.iter().map(|(name, _)| name));
        path_columns.push(PathColumn { name: name.clone(), values: Arc::new(names) });
    }
    United::of(parts, path_columns)
}

/// Reads text again where its types clash with those of other parts, as if all were one file.
fn reconciled(mut parts: Vec<Part>) -> Result<Vec<Part>> {
    for column in clashing_columns(&parts) {
        let text_use = TextUse { column: column.clone(), wanted: Wanted::Number };
        // An error here only says that the column has more than empty text.
        let without_empty = replaced(&parts, |source| Ok(source.reread(&text_use).ok().flatten()))?;
        let as_written = replaced(&parts, |source| source.as_written(slice::from_ref(&column)))?;
        let mut attempts = without_empty.into_iter().chain(as_written);
        if let Some(agreeing) = attempts.find(|parts| !clashing_columns(parts).contains(&column)) {
            parts = agreeing;
        }
    }
    Ok(parts)
}

/// The columns whose types have nothing in common.
fn clashing_columns(parts: &[Part]) -> BTreeSet<String> {
    let (mut union, mut clashing) = (Union::default(), BTreeSet::new());
    for part in parts {
        let schema = part.source.schema();
        let refused = schema.fields().iter().filter(|field| union.add(field, &part.name).is_err());
        clashing.extend(refused.map(|field| field.name().clone()));
    }
    clashing
}

/// The parts after each has had the chance to get another source, if any did.
fn replaced(
    parts: &[Part],
    replace: impl Fn(&dyn Source) -> Result<Option<Arc<dyn Source>>>,
) -> Result<Option<Vec<Part>>> {
    let (mut parts, mut changed) = (parts.to_vec(), false);
    for part in &mut parts {
        if let Some(source) = replace(part.source.as_ref())? {
            (part.source, changed) = (source, true);
        }
    }
    Ok(changed.then_some(parts))
}

fn folder_columns(
    files: &[(String, Vec<FolderKey>)],
    options: &ReadOptions,
) -> Result<Vec<PathColumn>> {
    let mut columns: Vec<(&String, Vec<Option<String>>)> = Vec::new();
    for (file, (_, keys)) in files.iter().enumerate() {
        for (key, value) in keys {
            let place = columns.iter().position(|(name, _)| *name == key).unwrap_or_else(|| {
                columns.push((key, vec![None; files.len()]));
                columns.len() - 1
            });
            columns[place].1[file].clone_from(value);
        }
    }
    let typed = columns.into_iter().map(|(name, values)| {
        let values = match options.types.get(name).or(options.type_by_ending(name).map(|own| own.1))
        {
            None => text::type_fields(&values)?,
            Some(wanted) => {
                let texts: ArrayRef = Arc::new(StringArray::from(values));
                convert::exact(&texts, &parse_type(wanted)?)
                    .map_err(|error| error.context(format_args!("the folders {name}=")))?
            }
        };
        Ok(PathColumn { name: name.clone(), values })
    });
    typed.collect()
}

/// Each file numbers its own categories, pandas in as few bits as it can, and together they have more.
fn with_wide_keys(leaf: &FieldRef) -> FieldRef {
    match leaf.data_type() {
        DataType::Dictionary(keys, values) if keys.primitive_width() < Some(4) => {
            retyped(leaf, DataType::Dictionary(Box::new(DataType::Int32), values.clone()))
        }
        _ => Arc::clone(leaf),
    }
}

/// The columns of a union, as they are gathered.
#[derive(Default)]
struct Union<'a> {
    columns: Vec<UnitedColumn<'a>>,
    places: HashMap<String, usize, ahash::RandomState>,
}

struct UnitedColumn<'a> {
    field: Field,
    /// The file that gave it its type.
    origin: &'a str,
    /// How many parts have it.
    parts: usize,
}

impl<'a> Union<'a> {
    fn add(&mut self, field: &Field, origin: &'a str) -> Result<()> {
        let Some(&place) = self.places.get(field.name()) else {
            self.places.insert(field.name().clone(), self.columns.len());
            self.columns.push(UnitedColumn { field: field.clone(), origin, parts: 1 });
            return Ok(());
        };
        let column = &mut self.columns[place];
        let (earlier, later) = (column.field.data_type(), field.data_type());
        let Some(common) = common_field_type(&column.field, field) else {
            let (name, first) = (field.name(), column.origin);
            let (earlier, later) = (type_name(earlier), type_name(later));
            let message =
                format!("column '{name}' is {earlier} in {first} but {later} in {origin}");
            return Err(Error::new(ErrorKind::NoCommonType, message)
                .with_help("convert one of the files first, casting that column"));
        };
        let nullable = column.field.is_nullable() || field.is_nullable() || later.is_null();
        let has_json = is_json(&column.field) || is_json(field);
        if common != *earlier {
            (column.field, column.origin) = (field.clone().with_data_type(common), origin);
        }
        if has_json {
            column.field = as_json(column.field.clone());
        }
        column.field =
            map_leaves(&Arc::new(column.field.clone()), &mut with_wide_keys).as_ref().clone();
        column.field.set_nullable(nullable);
        column.parts += 1;
        Ok(())
    }

    fn fields(self, parts: usize) -> Fields {
        let fields = self.columns.into_iter().map(|column| {
            let nullable = column.field.is_nullable() || column.parts < parts;
            column.field.with_nullable(nullable)
        });
        fields.collect()
    }
}

struct United {
    parts: Vec<Part>,
    /// A part that stores a column of the same name keeps its own.
    path_columns: Vec<PathColumn>,
    schema: SchemaRef,
}

impl United {
    fn of(parts: Vec<Part>, path_columns: Vec<PathColumn>) -> Result<Arc<dyn Source>> {
        let schemas: Vec<_> = parts.iter().map(|part| part.source.schema()).collect();
        let mut union = Union::default();
        for (part, schema) in parts.iter().zip(&schemas) {
            schema.fields().iter().try_for_each(|field| union.add(field, &part.name))?;
        }
        for PathColumn { name, values } in &path_columns {
            let field = Field::new(name, values.data_type().clone(), true);
            for _ in schemas.iter().filter(|schema| schema.index_of(name).is_err()) {
                union.add(&field, "the folder names")?;
            }
        }
        let schema = match union.fields(parts.len()) {
            fields if fields == *schemas[0].fields() => Arc::clone(&schemas[0]),
            fields => Arc::new(Schema::new(fields)),
        };
        Ok(Arc::new(Self { parts, path_columns, schema }))
    }

    /// The union after each part has had the chance to be replaced, if any was.
    fn with_sources(
        &self,
        replace: impl Fn(&dyn Source) -> Result<Option<Arc<dyn Source>>>,
    ) -> Result<Option<Arc<dyn Source>>> {
        let parts = replaced(&self.parts, replace)?;
        parts.map(|parts| Self::of(parts, self.path_columns.clone())).transpose()
    }

    fn scan_part(
        &self,
        part: &Part,
        files: Range<usize>,
        scan: &Scan,
        notes: &Notes,
    ) -> Result<Pieces> {
        let stored = part.source.schema();
        let added = self.path_columns.iter().filter(|added| stored.index_of(&added.name).is_err());
        let added: HashMap<_, _> = added
            .map(|added| (&added.name, added.values.slice(files.start, files.len())))
            .collect();
        let needed = match &scan.condition {
            None => vec![true; files.len()],
            Some(condition) => may_hold(condition, files.len(), &|path| match path {
                [name] => added.get(name).map(exact_bounds),
                _ => None,
            }),
        };
        if !needed.contains(&true) {
            return Ok(Pieces {
                pieces: Box::new(std::iter::empty()),
                bytes: Some(0),
                rows_skipped: 0,
            });
        }

        let own = Arc::new(Schema::new(narrow(stored.fields(), scan.schema.fields())));
        let mut pieces =
            part.source.scan(&Scan { schema: Arc::clone(&own), ..scan.clone() }, notes)?;
        let constants = scan.schema.fields().iter().enumerate().filter_map(|(place, field)| {
            let values = convert::exact(added.get(field.name())?, field.data_type());
            Some(values.map(|values| (place, values)))
        });
        let constants = constants.collect::<Result<Vec<_>>>()?;
        let rest = scan.schema.fields().iter().filter(|field| !added.contains_key(field.name()));
        let widening = Arc::new(Widening {
            name: part.name.clone(),
            first_file: files.start,
            own,
            widened: Arc::new(Schema::new(rest.cloned().collect::<Fields>())),
            constants,
            wanted: Arc::clone(&scan.schema),
        });
        pieces.pieces = Box::new(pieces.pieces.filter_map(move |piece| {
            let piece = piece.map(|inner| {
                let file = text::file_of(inner.as_ref()).unwrap_or(0);
                let widening = Arc::clone(&widening);
                needed[file].then(|| Arc::new(WidenedPiece { inner, file, widening }) as _)
            });
            piece.transpose()
        }));
        Ok(pieces)
    }
}

/// The bounds of groups of rows that each hold one value.
fn exact_bounds(values: &ArrayRef) -> Bounds {
    let nulls = values.logical_nulls();
    let contents = (0..values.len()).map(|file| {
        let is_null = nulls.as_ref().is_some_and(|nulls| nulls.is_null(file));
        Contents { nulls: is_null, values: !is_null, nans: false }
    });
    Bounds { min: Arc::clone(values), max: Arc::clone(values), contents: contents.collect() }
}

impl Source for United {
    fn schema(&self) -> SchemaRef {
        Arc::clone(&self.schema)
    }

    fn scan(&self, scan: &Scan, notes: &Notes) -> Result<Pieces> {
        let files = self.parts.iter().scan(0, |next, part| {
            *next += part.files;
            Some(*next - part.files..*next)
        });
        let parts = self.parts.par_iter().zip(files.collect::<Vec<_>>());
        let scans = in_order(parts.map(|(part, files)| self.scan_part(part, files, scan, notes)))?;
        Ok(Pieces {
            bytes: scans.iter().map(|scan| scan.bytes).sum(),
            rows_skipped: scans.iter().map(|scan| scan.rows_skipped).sum(),
            pieces: Box::new(scans.into_iter().flat_map(|scan| scan.pieces)),
        })
    }

    fn is_columnar(&self) -> bool {
        self.parts.iter().all(|part| part.source.is_columnar())
    }

    fn rows(&self) -> Option<u64> {
        self.parts.iter().try_fold(0u64, |sum, part| sum.checked_add(part.source.rows()?))
    }

    fn is_settled(&self) -> bool {
        self.parts.iter().all(|part| part.source.is_settled())
    }

    fn settled(&self) -> Result<Option<Arc<dyn Source>>> {
        self.with_sources(|source| source.settled())
    }

    fn as_written(&self, columns: &[String]) -> Result<Option<Arc<dyn Source>>> {
        self.with_sources(|source| source.as_written(columns))
    }

    fn reread(&self, text_use: &TextUse) -> Result<Option<Arc<dyn Source>>> {
        self.with_sources(|source| match source.schema().index_of(&text_use.column) {
            Ok(_) => source.reread(text_use),
            Err(_) => Ok(None),
        })
    }
}

/// How a part's batches become those of the union.
struct Widening {
    name: String,
    /// The place among all files of the part's first.
    first_file: usize,
    /// What the part is scanned for.
    own: SchemaRef,
    /// The wanted columns but for the constants.
    widened: SchemaRef,
    /// Each wanted column that comes from paths: its place, and its value in each of the part's files.
    constants: Vec<(usize, ArrayRef)>,
    wanted: SchemaRef,
}

struct WidenedPiece {
    inner: Arc<dyn Piece>,
    file: usize,
    widening: Arc<Widening>,
}

impl Piece for WidenedPiece {
    fn batches(self: Arc<Self>) -> Batches {
        let constants = self.widening.constants.iter();
        let constants: Vec<_> =
            constants.map(|(place, values)| (*place, values.slice(self.file, 1))).collect();
        let batches = Arc::clone(&self.inner).batches();
        if self.widening.own.fields() == self.widening.wanted.fields() {
            return batches;
        }
        Box::new(batches.map(move |batch| {
            let Widening { name, own, widened, wanted, .. } = self.widening.as_ref();
            let batch = conform(&batch?, own, widened).map_err(|error| error.context(name))?;
            let (_, mut columns, rows) = batch.into_parts();
            for (place, value) in &constants {
                columns.insert(*place, repeated(value, rows));
            }
            coded_batch(wanted, columns, rows)
        }))
    }

    fn bytes(&self) -> u64 {
        self.inner.bytes()
    }

    fn working_bytes(&self) -> usize {
        self.inner.working_bytes()
    }

    fn fetch(&self) -> Option<Fetch> {
        self.inner.fetch()
    }
}

fn repeated(value: &ArrayRef, rows: usize) -> ArrayRef {
    if value.logical_null_count() > 0 {
        return new_null_array(value.data_type(), rows);
    }
    Arc::new(DictionaryArray::new(Int32Array::from(vec![0; rows]), Arc::clone(value)))
}

/// The piece of a single file that is behind a piece of a union, or the piece itself.
pub(crate) fn stored_piece(piece: &dyn Piece) -> &dyn Any {
    let piece: &dyn Any = piece;
    let piece = piece.downcast_ref::<Fetched>().map_or(piece, |fetched| fetched.inner.as_ref());
    piece.downcast_ref::<WidenedPiece>().map_or(piece, |widened| widened.inner.as_ref())
}

/// The place among all files of the one that a piece is from.
pub(crate) fn file_of(piece: &dyn Piece) -> usize {
    match (piece as &dyn Any).downcast_ref::<WidenedPiece>() {
        Some(widened) => widened.widening.first_file + widened.file,
        None => text::file_of(piece).unwrap_or(0),
    }
}
