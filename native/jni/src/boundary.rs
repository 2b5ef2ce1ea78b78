//! The one wrapper around every export.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};

use jni::errors::Error::{JavaException, JniCall};
use jni::errors::JniError;
use jni::objects::JLongArray;
use jni::sys::JNIEnv;
use jni::{AttachGuard, Env, EnvUnowned};
use smallvec::SmallVec;
use tandem_base::{Error, ErrorKind, Result, ensure, error};
use tandem_memory::events;

use crate::{callbacks, stack};

/// Runs `body`, and throws its error or panic. It enters the `jni` crate's environment, which costs
/// as much as a small op, only to throw or to deliver events.
#[inline(always)]
pub fn guard<T: Default>(mut env: EnvUnowned<'_>, body: impl FnOnce() -> Result<T>) -> T {
    if size_of::<T>() > 0 && !stack::has_room(&mut env) {
        return T::default();
    }
    guard_plain(env, body)
}

/// As [`guard`], for a result that is no handle, so that a full stack can lose it without a leak.
#[inline(always)]
pub fn guard_plain<T: Default>(env: EnvUnowned<'_>, body: impl FnOnce() -> Result<T>) -> T {
    // A call with a result must not throw after all: Java would never get the handle to free it.
    let returns_nothing = size_of::<T>() == 0;
    let outcome = catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(|panic| Err(describe(panic)));
    match outcome {
        Ok(value) => {
            if events::may_be_waiting() {
                conclude(env, None, returns_nothing);
            }
            value
        }
        Err(error) => {
            conclude(env, Some(error), false);
            T::default()
        }
    }
}

/// As [`guard`], for a body that touches Java objects.
#[inline]
pub fn with_env<'l, T: Default>(
    env: EnvUnowned<'l>,
    body: impl FnOnce(&mut Env<'l>) -> Result<T>,
) -> T {
    let raw = env.as_raw();
    // SAFETY: the JVM gave this environment to the export that is running on this thread.
    guard(env, || body(unsafe { AttachGuard::from_unowned(raw) }.borrow_env_mut()))
}

/// The environment of the running export, for a body that rarely needs it.
#[derive(Clone, Copy)]
pub struct OnDemand(*mut JNIEnv);

impl OnDemand {
    /// No call here can throw, and the `jni` crate's checks for that cost as much as the calls.
    #[inline]
    pub fn read_longs(self, array: &JLongArray<'_>) -> Result<SmallVec<[i64; 32]>> {
        let (env, length) = (self.0, self.length_of(array)?);
        let mut words = SmallVec::from_elem(0, length);
        let (array, start) = (array.as_raw(), words.as_mut_ptr());
        // SAFETY: the environment is this thread's, and the region is the whole of a live array.
        unsafe { ((**env).v1_1.GetLongArrayRegion)(env, array, 0, length as _, start) };
        Ok(words)
    }

    /// Fills the start of `array`.
    #[inline]
    pub fn write_longs(self, array: &JLongArray<'_>, words: &[i64]) -> Result<()> {
        let (env, length) = (self.0, words.len());
        ensure!(length <= self.length_of(array)?, Argument, "an array is too short");
        let (array, start) = (array.as_raw(), words.as_ptr());
        // SAFETY: the environment is this thread's, and the region is inside a live array.
        unsafe { ((**env).v1_1.SetLongArrayRegion)(env, array, 0, length as _, start) };
        Ok(())
    }

    /// Sets the first word of `array`, in a call that has failed. A callback's exception may be
    /// pending then, which is set aside meanwhile.
    #[cold]
    pub fn report_in(self, array: &JLongArray<'_>, word: i64) -> Result<()> {
        let env = self.0;
        // SAFETY: the environment is this thread's, and these calls may be made with an exception
        // pending.
        unsafe {
            let pending = ((**env).v1_1.ExceptionOccurred)(env);
            ((**env).v1_1.ExceptionClear)(env);
            let written = self.write_longs(array, &[word]);
            if !pending.is_null() {
                ((**env).v1_1.Throw)(env, pending);
            }
            written
        }
    }

    #[inline]
    fn length_of(self, array: &JLongArray<'_>) -> Result<usize> {
        ensure!(!array.is_null(), Argument, "an array is null");
        // SAFETY: the environment is this thread's, and the array is live.
        Ok(unsafe { ((**self.0).v1_1.GetArrayLength)(self.0, array.as_raw()) } as usize)
    }
}

/// As [`guard`], for a body that touches Java objects only now and then.
#[inline(always)]
pub fn with_env_on_demand<T: Default>(
    env: EnvUnowned<'_>,
    body: impl FnOnce(OnDemand) -> Result<T>,
) -> T {
    let raw = OnDemand(env.as_raw());
    guard(
        env,
        #[inline(always)]
        || body(raw),
    )
}

#[cold]
fn conclude(mut env: EnvUnowned<'_>, error: Option<Error>, may_throw: bool) {
    let events = events::take();
    if events.is_empty() && error.is_none() {
        return;
    }
    let must_throw = error.is_some();
    let _ = env.with_env(|env| {
        let pending = callbacks::take_exception(env);
        let raised = callbacks::deliver(env, events, may_throw);
        match (pending.or(raised), error) {
            (Some(throwable), _) => env.throw(throwable),
            (None, Some(error)) if error.kind() != ErrorKind::Java => callbacks::raise(env, &error),
            (None, _) => Ok(()),
        }
    });
    if must_throw {
        // SAFETY: the JVM gave this environment to the export that is running on this thread.
        unsafe { ensure_exception(env.as_raw()) };
    }
}

/// The `jni` crate clears an `OutOfMemoryError` when it cannot make an array or a string, be that a
/// result or an error's message. Without a new one the failed call would seem to have succeeded.
///
/// # Safety
/// `env` is this thread's.
unsafe fn ensure_exception(env: *mut JNIEnv) {
    // SAFETY: the caller's promise. No exception is pending at either call, and each leaves one if
    // it fails.
    unsafe {
        if !((**env).v1_2.ExceptionCheck)(env) {
            let class = ((**env).v1_1.FindClass)(env, c"java/lang/OutOfMemoryError".as_ptr());
            if !class.is_null() {
                ((**env).v1_1.ThrowNew)(env, class, c"Java heap space".as_ptr());
            }
        }
    }
}

#[cold]
fn describe(panic: Box<dyn Any + Send>) -> Error {
    let text = panic.downcast_ref::<String>().map(String::as_str);
    let text = text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("no message");
    error!(Internal, "a bug in Tandem's native code: {text}")
}

/// Turns the `jni` crate's errors into ours.
pub trait Checked<T> {
    fn checked(self) -> Result<T>;
}

impl<T> Checked<T> for jni::errors::Result<T> {
    #[inline]
    fn checked(self) -> Result<T> {
        self.map_err(|cause| match cause {
            JavaException | JniCall(JniError::NoMemory) => Error::new(ErrorKind::Java, cause),
            cause => Error::new(ErrorKind::Argument, cause),
        })
    }
}

#[inline]
pub fn read_longs(env: &Env<'_>, array: &JLongArray<'_>) -> Result<SmallVec<[i64; 32]>> {
    OnDemand(env.get_raw()).read_longs(array)
}

#[inline]
pub fn new_longs<'l>(env: &mut Env<'l>, words: &[i64]) -> Result<JLongArray<'l>> {
    let array = JLongArray::new(env, words.len()).checked()?;
    OnDemand(env.get_raw()).write_longs(&array, words)?;
    Ok(array)
}
