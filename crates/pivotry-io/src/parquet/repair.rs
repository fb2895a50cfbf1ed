//! Mending the footers that Dremio writes.
//!
//! Dremio keeps a list of its own in a field of each chunk's metadata to which the format later gave
//! an integer. Thrift readers skip a field of the wrong type, but the `parquet` crate fails on it.

use super::bits::read_varint;

/// The field ids from the file's metadata down to that field.
const PATH: [i64; 4] = [4, 1, 3, 15];

const LIST: u8 = 9;
const STRUCT: u8 = 12;
const GREATEST_DEPTH: usize = 32;

/// The footer with each such list under an id that means nothing, or `None` if it has none.
pub(super) fn without_foreign_fields(footer: &[u8]) -> Option<Vec<u8>> {
    let mut walk = Walk { rest: footer, path: Vec::new(), found: Vec::new() };
    walk.skip(STRUCT, 0)?;
    let mut mended = footer.to_vec();
    for bytes_left in &walk.found {
        // The high half of a field's header is the step from the id before it.
        mended[footer.len() - bytes_left] |= 0xf0;
    }
    (!walk.found.is_empty()).then_some(mended)
}

/// A pass over values in Thrift's compact protocol.
struct Walk<'a> {
    rest: &'a [u8],
    path: Vec<i64>,
    /// The headers of the foreign fields, counted from the end.
    found: Vec<usize>,
}

impl Walk<'_> {
    fn skip(&mut self, kind: u8, depth: usize) -> Option<()> {
        let size = match kind {
            1..=3 => 1,
            4..=6 => return read_varint(&mut self.rest).map(drop),
            7 => 8,
            8 => read_varint(&mut self.rest)? as usize,
            LIST if depth < GREATEST_DEPTH => {
                let header = *self.rest.split_off_first()?;
                let count = if header < 0xf0 {
                    u64::from(header >> 4)
                } else {
                    read_varint(&mut self.rest)?
                };
                return (0..count).try_for_each(|_| self.skip(header & 0xf, depth + 1));
            }
            STRUCT if depth < GREATEST_DEPTH => return self.skip_fields(depth + 1),
            _ => return None,
        };
        self.rest.split_off(..size).map(drop)
    }

    fn skip_fields(&mut self, depth: usize) -> Option<()> {
        let mut id = 0;
        while let header @ 1.. = *self.rest.split_off_first()? {
            let (step, kind) = (header >> 4, header & 0xf);
            id = if step > 0 {
                id + i64::from(step)
            } else {
                i64::from(read_varint(&mut self.rest)? as u16 / 2)
            };
            self.path.push(id);
            if kind == LIST && step > 0 && self.path == PATH {
                self.found.push(self.rest.len() + 1);
            }
            // A boolean field's value is its kind.
            if kind > 2 {
                self.skip(kind, depth)?;
            }
            self.path.pop();
        }
        Some(())
    }
}
