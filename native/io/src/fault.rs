//! Turns the errors of libraries into ours.

use std::io;

use tandem_base::{Error, ErrorKind, Result, error};
use zip::result::ZipError;

pub(crate) trait Checked<T> {
    fn checked(self) -> Result<T>;
}

impl<T> Checked<T> for io::Result<T> {
    fn checked(self) -> Result<T> {
        use io::ErrorKind::{InvalidData, InvalidInput, UnexpectedEof, Unsupported};
        // One of ours may have passed through `Read` or `Write`.
        self.map_err(|cause| match cause.downcast::<Error>() {
            Ok(ours) => ours,
            Err(cause) if cause.raw_os_error().is_some() => error!(Io, "{cause}"),
            Err(cause) => match cause.kind() {
                UnexpectedEof => error!(Format, "the data is truncated"),
                InvalidData | InvalidInput => error!(Format, "the data is damaged: {cause}"),
                Unsupported => error!(Format, "{cause}"),
                _ => error!(Io, "{cause}"),
            },
        })
    }
}

impl<T> Checked<T> for Result<T, ZipError> {
    fn checked(self) -> Result<T> {
        self.or_else(|cause| match cause {
            ZipError::Io(cause) => Err(cause).checked(),
            other => Err(error!(Format, "{other}")),
        })
    }
}

/// A shape that breaks one of our rules is the file's fault, not the caller's.
pub(crate) fn in_file(cause: Error) -> Error {
    Error::new(ErrorKind::Format, cause)
}
