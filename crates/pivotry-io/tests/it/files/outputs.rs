//! Outputs appear whole or not at all, and never harm an input.

use pivotry_base::{ErrorKind, Format};
use tempfile::tempdir;

use super::*;

fn partitioned_by(keys: &[&str]) -> WriteOptions {
    WriteOptions {
        partition_by: keys.iter().map(|&key| key.into()).collect(),
        ..WriteOptions::default()
    }
}

#[test]
fn an_unfinished_output_leaves_the_earlier_one_and_nothing_else() {
    let folder = tempdir().unwrap();
    let [earlier, later] = [1, 2].map(|n| batch([("n", integers([n])), ("key", texts(["k"]))]));
    let outputs = [("t.arrow", &[][..]), ("t.parquet", &[]), ("tree", &["key"])];
    for (name, keys) in outputs {
        let (path, options) = (folder.path().join(name), partitioned_by(keys));
        write_blocks(&path, earlier.schema_ref(), &[std::slice::from_ref(&earlier)], &options)
            .unwrap();
        let sink = pivotry_io::create(
            &Output::Path(path.clone()),
            later.schema(),
            &options,
            &Notes::default(),
            &Context::default(),
        )
        .unwrap();
        sink.encode(Block { batches: vec![later.clone()], copied: None }).unwrap()().unwrap();
        drop(sink);
        assert_eq!(lines(&read(&path).unwrap()), lines(&earlier));
        write_blocks(&path, later.schema_ref(), &[std::slice::from_ref(&later)], &options).unwrap();
        assert_eq!(lines(&read(&path).unwrap()), lines(&later));
    }
    assert_eq!(names_in(folder.path()), outputs.map(|(name, _)| name));
}

#[cfg(unix)]
#[test]
fn a_replaced_file_keeps_its_permissions_and_the_links_to_it() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let folder = tempdir().unwrap();
    let (file, link) = (folder.path().join("file.parquet"), folder.path().join("link.parquet"));
    symlink("file.parquet", &link).unwrap();
    write(&link, &batch([("n", integers([1]))]));
    fs::set_permissions(&file, PermissionsExt::from_mode(0o640)).unwrap();
    write(&link, &batch([("n", integers([2]))]));
    assert!(link.is_symlink());
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o640);
    assert_eq!(lines(&read(&file).unwrap()), ["n", "2"]);
    let check = pivotry_io::check_output(
        &Output::Path(link),
        &[Input::Path(file)],
        &WriteOptions::default(),
    );
    assert_eq!(
        failure(check, folder.path()),
        "writing link.parquet would overwrite the input file.parquet"
    );
}

#[test]
fn an_output_that_is_or_would_become_an_input_is_refused() {
    let folder = tempdir().unwrap();
    write(&folder.path().join("data/in.parquet"), &batch([("n", integers([1]))]));
    let check = |output: &str, input: &str, keys: &[&str]| {
        let (output, input) =
            (Output::Path(folder.path().join(output)), Input::Path(folder.path().join(input)));
        pivotry_io::check_output(&output, &[input], &partitioned_by(keys))
    };
    assert_eq!(
        failure(check("data/../data/in.parquet", "data/in.parquet", &[]), folder.path()),
        "writing data/../data/in.parquet would overwrite the input data/in.parquet"
    );
    assert_eq!(
        failure(check("data/out.csv", "data", &[]), folder.path()),
        "the next run would read data/out.csv as part of the input data"
    );
    assert!(check("data/out.parquet", "*/*.parquet", &[]).is_err());
    assert!(check("data/out.csv", "dat?", &[]).is_err());
    assert!(check("tree", "**/*.parquet", &["n"]).is_err());
    assert!(check("data/out.csv", "data/*.parquet", &[]).is_ok());
    assert!(check("data/out.parquet", "data/in.parquet", &[]).is_ok());
    assert!(check("data/tree", "data/*.parquet", &["n"]).is_ok());
}

#[test]
fn wrong_settings_are_refused_before_any_work() {
    let folder = tempdir().unwrap();
    let message = |path: &str, options: WriteOptions| {
        failure(
            pivotry_io::check_output(&Output::Path(folder.path().join(path)), &[], &options),
            folder.path(),
        )
    };
    let codec =
        |codec: &str| WriteOptions { compression: Some(codec.into()), ..WriteOptions::default() };
    assert_eq!(message("t.doc", WriteOptions::default()), "cannot tell the format of t.doc");
    assert_eq!(message("t.parquet", codec("zstd:99")), "unknown compression 'zstd:99'");
    assert_eq!(message("t.csv", codec("zstd")), "--compression is for Parquet, not for csv");
    assert_eq!(
        message("no/t.csv", WriteOptions::default()),
        "cannot write no/t.csv: there is no folder no"
    );
}

#[test]
fn partition_values_stay_inside_the_folder_and_read_back() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("tree");
    let values =
        [Some(""), Some("../../up"), Some("a=b c"), None, Some("__HIVE_DEFAULT_PARTITION__")];
    let written =
        batch([("n", integers(0..5)), ("_key", Arc::new(StringArray::from_iter(values)))]);
    for to in [Format::Parquet, Format::Csv] {
        let options = WriteOptions { to: Some(to), ..partitioned_by(&["_key"]) };
        write_blocks(&path, written.schema_ref(), &[std::slice::from_ref(&written)], &options)
            .unwrap();
        assert_eq!((names_in(folder.path()).len(), names_in(&path).len()), (1, 5));
        let mut back = lines(&read(&path).unwrap());
        back[1..].sort();
        assert_eq!(back, lines(&written));
    }
}

#[test]
fn a_partitioned_output_replaces_only_another_one() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("tree");
    let written = batch([("n", integers(0..5)), ("key", integers([1, 2, 1, 1, 1]))]);
    let options = WriteOptions { row_group_size: Some(3), ..partitioned_by(&["key"]) };
    let write_tree =
        |blocks: &[&[RecordBatch]]| write_blocks(&path, written.schema_ref(), blocks, &options);
    write_tree(&[]).unwrap();
    assert_eq!(lines(&read(&path).unwrap()), ["n,key"]);
    write_tree(&[&[written.slice(0, 3)], &[written.slice(3, 2)]]).unwrap();
    assert_eq!(lines(&read(&path).unwrap()), ["n,key", "0,1", "2,1", "3,1", "4,1", "1,2"]);
    let first = footer(&path.join("key=1/pivotry-00000000.parquet"));
    assert_eq!(first.row_groups().iter().map(|group| group.num_rows()).collect::<Vec<_>>(), [3, 1]);

    fs::write(path.join("key=2/notes.txt"), "mine").unwrap();
    assert_eq!(
        failure(write_tree(&[]), folder.path()),
        "cannot replace tree: tree/key=2/notes.txt is not from a partitioned output"
    );
    assert!(path.join("key=2/notes.txt").exists());
}

#[test]
fn an_output_that_is_cancelled_after_its_last_rows_never_appears() {
    let column = || Arc::new(Int64Array::from(vec![1, 2])) as ArrayRef;
    let batch = RecordBatch::try_from_iter([("k", column()), ("v", column())]).unwrap();
    for name in ["out.xlsx", "out.html", "out.csv", "out.parquet", "out.arrow", "folder"] {
        let (folder, context) = (tempdir().unwrap(), Context::default());
        let partition_by = Vec::from_iter((name == "folder").then(|| "k".to_owned()));
        let options = WriteOptions { partition_by, ..WriteOptions::default() };
        let (output, notes) = (Output::Path(folder.path().join(name)), Notes::default());
        let sink = pivotry_io::create(&output, batch.schema(), &options, &notes, &context).unwrap();
        sink.encode(Block { batches: vec![batch.clone()], copied: None }).unwrap()().unwrap();
        let is_empty = || fs::read_dir(folder.path()).unwrap().next().is_none();
        // A workbook may take so long to make that the program is ended meanwhile.
        assert!(name != "out.xlsx" || is_empty());
        context.cancel.cancel();
        assert_eq!(sink.finish().unwrap_err().kind(), ErrorKind::Cancelled, "{name}");
        drop(sink);
        assert!(is_empty(), "{name}");
    }
}
