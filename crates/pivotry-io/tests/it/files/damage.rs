//! Files that are truncated, damaged or something else.

use tempfile::tempdir;

use super::parquet_read::random_properties;
use super::random::Random;
use super::*;

#[test]
fn a_file_of_another_kind_or_a_truncated_one_is_named() {
    let folder = tempdir().unwrap();
    let message = |name: &str, change: fn(&mut Vec<u8>)| {
        let path = folder.path().join(name);
        write(&path, &batch([("n", integers(0..100))]));
        let mut bytes = fs::read(&path).unwrap();
        change(&mut bytes);
        fs::write(&path, bytes).unwrap();
        failure(read(&path), folder.path())
    };
    let text = |bytes: &mut Vec<u8>| *bytes = b"a,b\n1,2\n".to_vec();
    let cut = |bytes: &mut Vec<u8>| bytes.truncate(bytes.len() - 50);
    assert_eq!(message("t.parquet", text), "t.parquet is not a Parquet file");
    assert_eq!(message("t.parquet", Vec::clear), "t.parquet is not a Parquet file");
    assert_eq!(message("t.arrow", text), "t.arrow is not an Arrow file or stream");
    for name in ["t.parquet", "t.arrow"] {
        assert_eq!(
            message(name, cut),
            format!("{name} is damaged: it lacks its footer, as a truncated file would")
        );
    }
    assert_eq!(
        message("t.arrows", cut),
        "t.arrows is damaged: it ends inside a batch, as a truncated file would"
    );
}

#[test]
fn changed_bytes_give_rows_or_an_error_that_names_the_file() {
    let folder = tempdir().unwrap();
    let mut failures = 0;
    for seed in 0..30 {
        let mut random = Random(seed);
        let schema = random.schema(2);
        let written = random.batch(&schema, 100, false);
        let path = folder
            .path()
            .join(["t.parquet", "t.parquet", "t.arrow", "t.arrows"][seed as usize % 4]);
        match seed % 4 {
            0 => write_with_parquet_crate(&path, &written, random_properties(&mut random)),
            _ => write(&path, &written),
        }
        let sound = fs::read(&path).unwrap();
        for _ in 0..40 {
            let mut bytes = sound.clone();
            bytes[random.below(sound.len())] = random.below(256) as u8;
            fs::write(&path, bytes).unwrap();
            let outcome =
                open(&path).and_then(|source| batches(source.as_ref(), &scan_of(source.schema())));
            if let Err(error) = outcome {
                assert!(error.message().contains(path.to_str().unwrap()), "seed {seed}: {error}");
                failures += 1;
            }
        }
    }
    assert!(failures > 100);
}

#[test]
fn a_checksum_is_verified() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("t.parquet");
    let properties =
        WriterProperties::builder().set_dictionary_enabled(false).set_offset_index_disabled(true);
    let properties =
        properties.set_statistics_enabled(parquet::file::properties::EnabledStatistics::None);
    write_with_parquet_crate(&path, &batch([("n", integers(0..4))]), properties.build());
    // The `parquet` crate writes no checksums. A wrong one goes in after the sizes in the page's header,
    // and the page gets two bytes shorter to make room.
    let mut bytes = fs::read(&path).unwrap();
    let (sizes_end, end) =
        (10, 4 + footer(&path).row_group(0).column(0).compressed_size() as usize);
    bytes.drain(end - 2..end);
    bytes[sizes_end - 1] -= 4;
    bytes.splice(sizes_end..=sizes_end, [0x15, 0x02, 0x1c]);
    fs::write(&path, bytes).unwrap();
    assert_eq!(
        failure(read(&path), folder.path()),
        "cannot read t.parquet: Page CRC checksum mismatch"
    );
}
