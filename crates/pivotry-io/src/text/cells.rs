//! One column's values as places in a window of text: what every format hands to the typing code.

/// Readable bytes after the last cell of a window, so that short values load as whole words.
pub(super) const PADDING: usize = 64;

/// A value's place in its window, without quotes or escapes.
#[derive(Clone, Copy, Debug)]
pub(super) struct Cell {
    start: u32,
    /// The length, with [`QUOTED`] set if the value stood in quotes.
    size: u32,
}

const QUOTED: u32 = 1 << 31;

impl Cell {
    pub const NULL: Self = Self { start: 0, size: 0 };

    /// A value without quotes, which is null if it is empty.
    #[inline]
    pub fn bare(start: u32, len: u32) -> Self {
        Self { start, size: len }
    }

    #[inline]
    pub fn quoted(start: u32, len: u32) -> Self {
        Self { start, size: len | QUOTED }
    }

    #[inline]
    pub fn is_null(self) -> bool {
        self.size == 0
    }

    #[inline]
    pub fn is_quoted(self) -> bool {
        self.size & QUOTED != 0
    }

    #[inline]
    pub fn start(self) -> usize {
        self.start as usize
    }

    #[inline]
    pub fn len(self) -> usize {
        (self.size & !QUOTED) as usize
    }

    #[inline]
    pub fn bytes(self, text: &[u8]) -> &[u8] {
        &text[self.start()..self.start() + self.len()]
    }
}

/// Successive values of one column.
#[derive(Clone, Copy)]
pub(super) struct Cells<'a> {
    /// The window and its [`PADDING`]. Each cell is valid UTF-8.
    pub text: &'a [u8],
    pub cells: &'a [Cell],
    /// Where in its file the window starts.
    pub offset: u64,
}

impl<'a> Cells<'a> {
    /// Makes null each value that the user said means null.
    pub fn new(text: &'a [u8], cells: &'a mut [Cell], offset: u64, nulls: &[String]) -> Self {
        for word in nulls.iter().map(String::as_bytes) {
            let is_word = |bytes: &[u8]| bytes == word || bytes.trim_ascii() == word;
            let matches = cells.iter_mut().filter(|cell| is_word(cell.bytes(text)));
            matches.for_each(|cell| *cell = Cell::NULL);
        }
        Self { text, cells, offset }
    }
}

/// A one in each byte of a word.
pub(super) const ONES: u64 = u64::MAX / 255;

/// The `N` bytes from `start` on, which may run into the padding.
#[inline]
pub(super) fn load<const N: usize>(text: &[u8], start: usize) -> [u8; N] {
    let mut bytes = [0; N];
    bytes.copy_from_slice(&text[start..start + N]);
    bytes
}

/// Text in quotes for a message: on one line, free of control characters, and cut if it is long.
pub(super) fn show(bytes: &[u8]) -> String {
    const CHARACTERS: usize = 60;
    let text = String::from_utf8_lossy(&bytes[..bytes.len().min(4 * (CHARACTERS + 1))]);
    let mut shown = String::from("'");
    for (count, character) in text.chars().enumerate() {
        match character {
            _ if count == CHARACTERS => return shown + "…'",
            _ if character.is_control() => shown.extend(character.escape_default()),
            _ => shown.push(character),
        }
    }
    shown + "'"
}
