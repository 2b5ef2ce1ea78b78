//! The classes that the `jni` crate would look up on first use.
//!
//! When a lookup fails, as on a full stack or heap, the crate looks up the exceptions that it means
//! to catch. If those are not known by then, it recurses until the process crashes.

use jni::Env;
use jni::errors::Result;
use jni::exceptions::{
    JClassNotFoundException, JExceptionInInitializerError, JLinkageError, JOutOfMemoryError,
    JSecurityException,
};
use jni::objects::JLongArray;
use jni::refs::{LoaderContext, Reference};

pub fn look_up(env: &Env<'_>) -> Result<()> {
    fn one<T: Reference>(env: &Env<'_>) -> Result<()> {
        T::lookup_class(env, &LoaderContext::None).map(drop)
    }
    one::<JSecurityException>(env)?;
    one::<JClassNotFoundException>(env)?;
    one::<JExceptionInInitializerError>(env)?;
    one::<JLinkageError>(env)?;
    one::<JOutOfMemoryError>(env)?;
    // A manager's grant is cast to this, and would be lost if that failed.
    one::<JLongArray>(env)
}
