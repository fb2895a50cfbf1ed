//! Why a script does not compile, or stops.

use std::fmt;
use std::ops::Range;

/// A result with this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A cause, and the part of the script at fault.
#[derive(Clone, Debug)]
pub struct Error(Box<Inner>);

#[derive(Clone, Debug)]
struct Inner {
    message: String,
    span: Option<Span>,
    /// The Java exception that it stands for. Without one, no script can catch it.
    class: Option<&'static str>,
}

/// Some bytes of a script.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Span {
    pub(crate) start: usize,
    pub(crate) end: usize,
}

/// The exceptions that a script can name, each with the one that it extends.
pub(crate) const EXCEPTIONS: &[(&str, &str)] = &[
    ("Exception", ""),
    ("RuntimeException", "Exception"),
    ("ArithmeticException", "RuntimeException"),
    ("ArrayIndexOutOfBoundsException", "IndexOutOfBoundsException"),
    ("ClassCastException", "RuntimeException"),
    ("DateTimeException", "RuntimeException"),
    ("DateTimeParseException", "DateTimeException"),
    ("IllegalArgumentException", "RuntimeException"),
    ("IllegalStateException", "RuntimeException"),
    ("IndexOutOfBoundsException", "RuntimeException"),
    ("NoSuchElementException", "RuntimeException"),
    ("NullPointerException", "RuntimeException"),
    ("NumberFormatException", "IllegalArgumentException"),
    ("StringIndexOutOfBoundsException", "IndexOutOfBoundsException"),
    ("UnsupportedOperationException", "RuntimeException"),
];

impl Error {
    /// An error that no script can catch: a mistake in its text, or a limit that it has reached.
    #[cold]
    pub fn fatal(message: impl Into<String>) -> Self {
        Self(Box::new(Inner { message: message.into(), span: None, class: None }))
    }

    /// A value that does not suit its use.
    #[cold]
    pub fn argument(message: impl Into<String>) -> Self {
        Self::thrown("IllegalArgumentException", message)
    }

    #[cold]
    pub(crate) fn thrown(class: &'static str, message: impl Into<String>) -> Self {
        Self(Box::new(Inner { message: message.into(), span: None, class: Some(class) }))
    }

    /// Sets the place at fault, unless the error has a more exact one already.
    #[cold]
    pub(crate) fn at(mut self, span: Span) -> Self {
        self.0.span.get_or_insert(span);
        self
    }

    /// The cause alone.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The bytes of the script that are at fault.
    pub fn span(&self) -> Option<Range<usize>> {
        self.0.span.map(|span| span.start..span.end)
    }

    /// Whether no script can catch it.
    pub fn is_fatal(&self) -> bool {
        self.0.class.is_none()
    }

    /// The cause, followed by the part of the script's `source` that is at fault.
    pub fn describe(&self, source: &str) -> String {
        const MOST_QUOTED: usize = 60;
        let Some((start, part)) =
            self.span().and_then(|span| Some((span.start, source.get(span)?)))
        else {
            return self.message().to_owned();
        };
        let line = source[..start].matches('\n').count() + 1;
        let first_line = part.lines().next().unwrap_or_default();
        let quoted: String = first_line.chars().take(MOST_QUOTED).collect();
        let more = if quoted.len() < part.len() { "..." } else { "" };
        match part {
            "" => format!("{self}, at the end of the script"),
            _ => format!("{self}, in `{quoted}{more}` on line {line} of the script"),
        }
    }

    /// Its exception, if a `catch` of this class takes it.
    pub(crate) fn caught_as(&self, class: &str) -> Option<&'static str> {
        let parent = |child: &&str| Some(EXCEPTIONS.iter().find(|(name, _)| name == child)?.1);
        let mut ancestors = std::iter::successors(self.0.class, parent);
        self.0.class.filter(|_| ancestors.any(|ancestor| ancestor == class))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.message())
    }
}

impl std::error::Error for Error {}

impl Span {
    pub(crate) fn error(self, message: impl Into<String>) -> Error {
        Error::fatal(message).at(self)
    }
}

/// Gives a failed result its place.
pub(crate) trait At {
    fn at(self, span: Span) -> Self;
}

impl<T> At for Result<T> {
    #[inline(always)]
    fn at(self, span: Span) -> Self {
        self.map_err(|error| error.at(span))
    }
}
