use std::fmt;

pub type Result<T, E = Error> = std::result::Result<T, E>;

crate::shared_enum! {
    /// What went wrong. The value is the last-error code, and each kind has one Java exception.
    pub enum ErrorKind {
        Argument = 1,
        Shape = 2,
        DType = 3,
        Index = 4,
        Closed = 5,
        State = 6,
        ReadOnly = 7,
        Memory = 8,
        Device = 9,
        /// A singular matrix, or an iteration that did not converge.
        Arithmetic = 10,
        Format = 11,
        Io = 12,
        /// A Java exception is already pending, and is passed on as it is.
        Java = 13,
        Internal = 14,
    }
}

/// Boxed, so that a `Result` on a hot path stays in registers.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(Box<(ErrorKind, String)>);

impl Error {
    #[cold]
    pub fn new(kind: ErrorKind, message: impl fmt::Display) -> Self {
        Self(Box::new((kind, message.to_string())))
    }

    /// The error of any device's kernel that meets a bad index, which comes as its bits.
    #[cold]
    pub fn outside_axis(index: i64, signed: bool, axis: usize, size: usize) -> Self {
        let index = if signed { index.into() } else { i128::from(index as u64) };
        Self::new(ErrorKind::Index, format!("index {index} is outside axis {axis} of size {size}"))
    }

    /// The error of any device's kernel that finds no position but a NaN's.
    #[cold]
    pub fn only_nan() -> Self {
        Self::new(ErrorKind::Argument, "a slice holds nothing but NaN")
    }

    pub fn kind(&self) -> ErrorKind {
        self.0.0
    }

    pub fn message(&self) -> &str {
        &self.0.1
    }

    /// Puts `context` (an op's or a file's name) in front of the message.
    #[cold]
    pub fn within(self, context: impl fmt::Display) -> Self {
        Self::new(self.kind(), format_args!("{context}: {}", self.message()))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.message())
    }
}

impl std::error::Error for Error {}

/// Makes an [`Error`]: `error!(Shape, "{a} is not {b}")`.
#[macro_export]
macro_rules! error {
    ($kind:ident, $($message:tt)+) => {
        $crate::Error::new($crate::ErrorKind::$kind, format_args!($($message)+))
    };
}

/// Returns an [`Error`] unless the condition holds.
#[macro_export]
macro_rules! ensure {
    ($condition:expr, $kind:ident, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::error!($kind, $($message)+).into());
        }
    };
}
