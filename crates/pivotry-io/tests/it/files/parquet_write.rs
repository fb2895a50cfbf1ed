//! Writing what the `parquet` crate reads.

use arrow::array::*;
use arrow::buffer::NullBuffer;
use arrow::datatypes::{DataType, Field, Int8Type, Schema, TimeUnit};
use parquet::basic::{Encoding, LogicalType};
use parquet::file::statistics::Statistics;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;
use pivotry_base::coded::coded_batch;
use pivotry_io::CopiedColumn;
use tempfile::tempdir;

use super::random::Random;
use super::*;

#[test]
fn any_columns_coded_or_not_read_back_with_true_statistics() {
    let folder = tempdir().unwrap();
    let (path, reference) =
        (folder.path().join("t.parquet"), folder.path().join("reference.parquet"));
    for seed in 0..150 {
        let mut random = Random(seed);
        let schema = random.schema(3);
        let sizes: &[usize] = if seed % 25 == 0 { &[13_000, 5] } else { &[1, 70, 600] };
        let batches: Vec<_> = (0..3)
            .map(|_| {
                let rows = random.pick(sizes);
                random.batch(&schema, rows, true)
            })
            .collect();
        let codec = random.pick(&["snappy", "snappy", "none", "zstd", "zstd:2", "lz4", "gzip:1"]);
        let options = WriteOptions { compression: Some(codec.into()), ..WriteOptions::default() };
        write_blocks(&path, &schema, &[&batches], &options).unwrap();
        let expected = joined(&schema, &batches).unwrap();
        assert!(read_with_parquet_crate(&path) == expected, "seed {seed}");
        assert!(read(&path).unwrap() == expected, "seed {seed}");

        let whole_bounds = WriterProperties::builder().set_statistics_truncate_length(None);
        write_with_parquet_crate(&reference, &expected, whole_bounds.build());
        let (ours, theirs) = (footer(&path), footer(&reference));
        for (ours, theirs) in ours.row_group(0).columns().iter().zip(theirs.row_group(0).columns())
        {
            check_statistics(ours.statistics().unwrap(), theirs.statistics().unwrap(), seed);
        }
    }
}

fn check_statistics(ours: &Statistics, exact: &Statistics, seed: u64) {
    assert_eq!(ours.null_count_opt(), exact.null_count_opt(), "seed {seed}");
    let [min, exact_min] = [ours, exact].map(Statistics::min_bytes_opt);
    let [max, exact_max] = [ours, exact].map(Statistics::max_bytes_opt);
    if exact.nan_count_opt().is_some_and(|nans| nans > 0) && min.is_none() {
        return;
    }
    assert!(
        if ours.min_is_exact() || min.is_none() { min == exact_min } else { min <= exact_min },
        "seed {seed}"
    );
    assert!(
        if ours.max_is_exact() || max.is_none() { max == exact_max } else { max >= exact_max },
        "seed {seed}"
    );
}

#[test]
fn pages_that_do_not_compress_are_still_valid_in_their_codec() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("t.parquet");
    let mut random = Random(1);
    let batches = [16_384, 16_384, 20_000, 3]
        .map(|rows| batch([("n", integers((0..rows).map(|_| random.below(usize::MAX) as i64)))]));
    let schema = batches[0].schema();
    let expected = joined(&schema, &batches).unwrap();
    for codec in ["snappy", "zstd"] {
        let options = WriteOptions { compression: Some(codec.into()), ..WriteOptions::default() };
        write_blocks(&path, &schema, &[&batches], &options).unwrap();
        assert!(
            read_with_parquet_crate(&path) == expected && read(&path).unwrap() == expected,
            "{codec}"
        );
    }
}

#[test]
fn each_column_gets_the_encoding_that_suits_it() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("t.parquet");
    let (mut random, rows) = (Random(1), 0..20_000);
    let floats = |values: Vec<usize>| {
        Arc::new(Float64Array::from_iter_values(values.iter().map(|&n| n as f64 / 100.0)))
    };
    let written = batch([
        ("ids", integers(rows.clone().map(|n| n / 3))),
        ("prices", floats(rows.clone().map(|_| random.below(500)).collect())),
        ("readings", floats(rows.clone().map(|_| random.below(usize::MAX)).collect())),
        (
            "names",
            Arc::new(StringArray::from_iter_values(
                rows.clone().map(|n| format!("name {}", n % 50)),
            )),
        ),
        ("tokens", Arc::new(StringArray::from_iter_values(rows.map(|n| format!("token {n}"))))),
    ]);
    let options = WriteOptions { compression: Some("brotli".into()), ..WriteOptions::default() };
    write_blocks(&path, written.schema_ref(), &[std::slice::from_ref(&written)], &options).unwrap();
    let footer = footer(&path);
    let chunks = footer.row_group(0).columns().iter();
    let encodings: Vec<_> =
        chunks.flat_map(|chunk| chunk.page_encoding_stats_mask().unwrap().encodings()).collect();
    use Encoding::*;
    assert_eq!(encodings, [DELTA_BINARY_PACKED, RLE_DICTIONARY, PLAIN, RLE_DICTIONARY, PLAIN]);
    assert!(read_with_parquet_crate(&path) == written);
}

#[test]
fn an_entry_that_no_row_has_stays_out_of_the_file() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("t.parquet");
    let schema = batch([("name", texts([]))]).schema();
    let coded = DictionaryArray::new(
        Int32Array::from([0, 2].repeat(100)),
        texts(["first", "secret", "third"]),
    );
    let batch = coded_batch(&schema, vec![Arc::new(coded)], 200).unwrap();
    let options = WriteOptions { compression: Some("none".into()), ..WriteOptions::default() };
    write_blocks(&path, &schema, &[&[batch]], &options).unwrap();
    let bytes = String::from_utf8_lossy(&fs::read(&path).unwrap()).into_owned();
    assert!(bytes.contains("third") && !bytes.contains("secret"));
    assert_eq!(read_with_parquet_crate(&path).schema(), schema);
}

#[test]
fn an_ordered_dictionary_keeps_its_entries_in_order() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("t.parquet");
    let sizes =
        DictionaryArray::<Int8Type>::new(vec![2, 0].into(), texts(["small", "medium", "large"]));
    let field = Field::new("size", sizes.data_type().clone(), true).with_dict_is_ordered(true);
    write(
        &path,
        &RecordBatch::try_new(Arc::new(Schema::new(vec![field])), vec![Arc::new(sizes.clone())])
            .unwrap(),
    );
    let back = read(&path).unwrap();
    assert_eq!(back.schema().field(0).dict_is_ordered(), Some(true));
    assert_eq!(back.column(0).as_any_dictionary().values(), sizes.values());
    assert_eq!(lines(&back), ["size", "large", "small"]);
}

#[test]
fn dictionaries_that_together_outgrow_their_keys_get_wider_ones() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("t.parquet");
    let words: Vec<_> = (0..200).map(|n| format!("word {n}")).collect();
    let batches = words.chunks(100).map(|words| {
        batch([(
            "word",
            Arc::new(DictionaryArray::<Int8Type>::from_iter(words.iter().map(String::as_str))),
        )])
    });
    let batches: Vec<_> = batches.collect();
    write_blocks(&path, batches[0].schema_ref(), &[&batches], &WriteOptions::default()).unwrap();
    assert_eq!(lines(&read(&path).unwrap())[1..], words);
}

#[test]
fn empty_structs_and_tables_without_columns_survive() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("t.parquet");
    let empty: ArrayRef =
        Arc::new(StructArray::new_empty_fields(2, Some(NullBuffer::from(vec![true, false]))));
    let written = batch([
        ("outer", Arc::new(StructArray::from(batch([("inner", Arc::clone(&empty))])))),
        ("empty", empty),
    ]);
    for written in [written.project(&[]).unwrap(), written] {
        write(&path, &written);
        assert_eq!(read(&path).unwrap(), written);
    }
}

#[test]
fn types_that_parquet_lacks_are_stored_as_their_nearest() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("t.parquet");
    let runs = RunArray::try_new(&Int32Array::from(vec![1]), &texts(["x"])).unwrap();
    let written = batch([
        ("time", Arc::new(TimestampSecondArray::from(vec![86_401]))),
        ("date", Arc::new(Date64Array::from(vec![86_400_000]))),
        ("runs", Arc::new(runs)),
    ]);
    write(&path, &written);
    let back = read_with_parquet_crate(&path);
    let types: Vec<_> = back.columns().iter().map(|column| column.data_type().clone()).collect();
    assert_eq!(
        types,
        [DataType::Timestamp(TimeUnit::Millisecond, None), DataType::Date32, DataType::Utf8]
    );
    assert_eq!(lines(&back), lines(&written));
}

#[test]
fn field_ids_and_extension_types_pass_through() {
    let folder = tempdir().unwrap();
    let (input, output) = (folder.path().join("in.parquet"), folder.path().join("out.parquet"));
    let message = "message m {
        optional fixed_len_byte_array(16) id (UUID) = 7;
        optional group nested = 8 { optional binary document (JSON) = 9; optional binary shape (GEOMETRY); }
    }";
    let schema = Arc::new(parse_message_type(message).unwrap());
    SerializedFileWriter::new(File::create(&input).unwrap(), Arc::clone(&schema), Arc::default())
        .unwrap()
        .close()
        .unwrap();
    let logical = open(&input).unwrap().schema();
    write_blocks(&output, &logical, &[], &WriteOptions::default()).unwrap();
    let footer = footer(&output);
    assert_eq!(footer.file_metadata().schema().get_fields(), schema.get_fields());
    assert!(matches!(
        footer.file_metadata().schema_descr().column(2).logical_type_ref(),
        Some(LogicalType::Geometry(_))
    ));
    assert_eq!(open(&output).unwrap().schema(), logical);
}

#[test]
fn unchanged_columns_are_copied_if_the_codec_is_the_same() {
    let folder = tempdir().unwrap();
    let (input, output) = (folder.path().join("in.parquet"), folder.path().join("out.parquet"));
    let rows = 40_000;
    let stored = batch([("a", integers((0..rows).map(|n| 7 * n))), ("b", integers(0..rows))]);
    let snappy = WriterProperties::builder().set_compression(parquet::basic::Compression::SNAPPY);
    write_with_parquet_crate(&input, &stored, snappy.build());
    let expected = batch([("new", integers(1..=rows)), ("renamed", Arc::clone(stored.column(0)))]);
    let scan = scan_of(Arc::new(Schema::empty()));
    let piece = open(&input)
        .unwrap()
        .scan(&scan, &Notes::default())
        .unwrap()
        .pieces
        .next()
        .unwrap()
        .unwrap();
    let columns: Arc<[_]> = Arc::new([CopiedColumn { source: "a".into(), output: 1 }]);
    let sink_with = |codec: &str| {
        let options = WriteOptions { compression: Some(codec.into()), ..WriteOptions::default() };
        pivotry_io::create(
            &Output::Path(output.clone()),
            expected.schema(),
            &options,
            &Notes::default(),
            &Context::default(),
        )
        .unwrap()
    };
    assert_eq!(sink_with("zstd").rows_to_copy(piece.as_ref(), &columns), None);

    let sink = sink_with("snappy");
    assert_eq!(sink.rows_to_copy(piece.as_ref(), &columns), Some(rows as usize));
    for _ in 0..3 {
        let copied = Some((Arc::clone(&piece), Arc::clone(&columns)));
        sink.encode(Block { batches: vec![expected.project(&[0]).unwrap()], copied }).unwrap()()
            .unwrap();
    }
    sink.finish().unwrap();
    assert!(
        read_with_parquet_crate(&output)
            == joined(expected.schema_ref(), &vec![expected.clone(); 3]).unwrap()
    );
    let (before, after) = (footer(&input), footer(&output));
    let before = before.row_group(0).column(0);
    let [first, second, third] = [0, 1, 2].map(|group| after.row_group(group).column(1));
    assert_eq!(
        (first.compressed_size(), first.statistics()),
        (before.compressed_size(), before.statistics())
    );
    // A chunk that comes back is encoded after all, if that makes it smaller.
    assert!(second.compressed_size() < first.compressed_size());
    assert_eq!(third.compressed_size(), second.compressed_size());
}
