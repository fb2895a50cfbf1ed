//! Sorts items that carry small whole numbers.

/// A stable counting sort: where each bucket starts (and the last one ends), and the items' indices.
pub(crate) fn sort_by_bucket(bucket_of: &[u32], buckets: usize) -> (Vec<u32>, Vec<u32>) {
    let mut starts = vec![0; buckets + 2];
    bucket_of.iter().for_each(|&bucket| starts[bucket as usize + 2] += 1);
    (2..starts.len()).for_each(|bucket| starts[bucket] += starts[bucket - 1]);
    // Entry `bucket + 1` runs from the bucket's start to its end, which is the next one's start.
    let mut items = vec![0; bucket_of.len()];
    for (&bucket, item) in bucket_of.iter().zip(0..) {
        let next = &mut starts[bucket as usize + 1];
        items[*next as usize] = item;
        *next += 1;
    }
    starts.pop();
    (starts, items)
}
