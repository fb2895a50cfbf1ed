//! Arrow files and streams, and callers' own readers.

use arrow::array::{DictionaryArray, RecordBatchIterator, StructArray};
use arrow::datatypes::Int8Type;
use arrow_ipc::reader::{FileReader, StreamReader};
use tempfile::tempdir;

use super::random::Random;
use super::*;

#[test]
fn files_and_streams_read_back_here_and_in_arrow() {
    let folder = tempdir().unwrap();
    for seed in 0..30 {
        let mut random = Random(seed);
        let schema = random.schema(3);
        let batches = [70, 1].map(|rows| random.batch(&schema, rows, true));
        let (file, stream) = (folder.path().join("t.arrow"), folder.path().join("t.arrows"));
        let expected = joined(&schema, &batches).unwrap();
        for path in [&file, &stream] {
            write_blocks(path, &schema, &[&batches], &WriteOptions::default()).unwrap();
            assert!(read(path).unwrap() == expected, "seed {seed}");
        }
        let file = FileReader::try_new(File::open(file).unwrap(), None).unwrap();
        let stream = StreamReader::try_new(File::open(stream).unwrap(), None).unwrap();
        for batches in [file.collect::<Result<Vec<_>, _>>(), stream.collect()] {
            assert!(joined(&schema, &batches.unwrap()).unwrap() == expected, "seed {seed}");
        }
    }
}

#[test]
fn dictionaries_may_differ_between_batches() {
    let folder = tempdir().unwrap();
    let batches = [["a", "b"], ["c", "a"]].map(|words| {
        let words: ArrayRef = Arc::new(DictionaryArray::<Int8Type>::from_iter(words));
        batch([
            ("word", Arc::clone(&words)),
            ("nested", Arc::new(StructArray::from(batch([("word", words)])))),
        ])
    });
    let schema = batches[0].schema();
    for name in ["t.arrow", "t.arrows", "t.parquet"] {
        let path = folder.path().join(name);
        write_blocks(&path, &schema, &[&batches], &WriteOptions::default()).unwrap();
        assert_eq!(
            lines(&read(&path).unwrap()),
            lines(&joined(&schema, &batches).unwrap()),
            "{name}"
        );
    }
}

#[test]
fn a_large_batch_becomes_several_pieces_and_small_ones_become_one() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("t.arrow");
    let whole = batch([("skipped", integers(0..400_000)), ("n", integers(1..=400_000))]);
    let scan = scan_of(Arc::new(whole.schema().project(&[1]).unwrap()));
    let small: Vec<_> = (0..100).map(|row| whole.slice(row, 1)).collect();
    for (batches, pieces) in [(vec![whole], 3), (small, 1)] {
        let schema = batches[0].schema();
        write_blocks(&path, &schema, &[&batches], &WriteOptions::default()).unwrap();
        let from_reader = || {
            let reader =
                RecordBatchIterator::new(batches.clone().into_iter().map(Ok), Arc::clone(&schema));
            pivotry_io::from_reader(Box::new(reader)).unwrap()
        };
        let expected = joined(&schema, &batches).unwrap().project(&[1]).unwrap();
        for source in [&from_reader as &dyn Fn() -> _, &|| open(&path).unwrap()] {
            assert_eq!(source().scan(&scan, &Notes::default()).unwrap().pieces.count(), pieces);
            assert!(scanned(source().as_ref(), &scan).unwrap() == expected);
        }
    }
}
