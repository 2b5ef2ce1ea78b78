//! Calls into `dev.tandem.internal.Callbacks`, always on the thread of a running export.

use std::borrow::Cow;
use std::sync::Arc;

use jni::objects::{JClass, JLongArray, JStaticMethodID, JThrowable};
use jni::refs::Weak;
use jni::signature::{Primitive, ReturnType};
use jni::{Env, JValue, JavaVM, jni_sig, jni_str};
use parking_lot::RwLock;
use tandem_base::{Error, Result, error};
use tandem_copy::pool::cancel::unwatched;
use tandem_memory::Space;
use tandem_memory::events::{self, Event, Receipt};
use tandem_memory::host::{self, Grant, Host, Need};
use tandem_runtime::handles::MANAGED;

use crate::boundary::{Checked, read_longs};

type JniResult<T> = jni::errors::Result<T>;

/// The reference is weak, or no class loader could be collected. A running export keeps the class
/// alive, so it may use the reference as it is.
pub struct Java {
    pub class: Weak<JClass<'static>>,
    event: JStaticMethodID,
}

/// That of the latest class loader.
static JAVA: RwLock<Option<Arc<Java>>> = RwLock::new(None);

pub fn install(env: &mut Env<'_>) -> JniResult<()> {
    crate::bindings::look_up(env)?;
    let class = env.find_class(jni_str!("dev/tandem/internal/Callbacks"))?;
    let event = env.get_static_method_id(&class, jni_str!("event"), jni_sig!("(IIJZ)V"))?;
    *JAVA.write() = Some(Arc::new(Java { class: env.new_weak_ref(class)?, event }));
    host::install(&Jvm);
    crate::cancellation::install();
    Ok(())
}

/// Until the next class loader installs its own, no call may reach the dead class.
pub fn uninstall() {
    *JAVA.write() = None;
}

pub fn java() -> JniResult<Arc<Java>> {
    JAVA.read().clone().ok_or(jni::errors::Error::UninitializedJavaVM)
}

/// Makes Java record `error` as the thread's last, and throw it.
pub fn raise(env: &mut Env<'_>, error: &Error) -> JniResult<()> {
    let message = env.new_string(shortened(error.message()))?;
    let arguments = [JValue::Int(error.kind() as i32), JValue::Object(&message)];
    let signature = jni_sig!("(ILjava/lang/String;)V");
    env.call_static_method(&*java()?.class, jni_str!("raise"), signature, &arguments).map(drop)
}

/// Whether the stack has room for a Java method. If not, the JVM has thrown.
pub fn can_call(env: &mut Env<'_>) -> bool {
    java().ok().is_none_or(|java| {
        env.call_static_method(&*java.class, jni_str!("isReached"), jni_sig!("()Z"), &[]).is_ok()
    })
}

/// A message may quote an argument or a name of any length, and a Java string has a limit.
fn shortened(message: &str) -> Cow<'_, str> {
    const LONGEST: usize = 64 << 10;
    match message.char_indices().nth(LONGEST) {
        Some((end, _)) => format!("{}...", &message[..end]).into(),
        None => message.into(),
    }
}

pub fn take_exception<'l>(env: &mut Env<'l>) -> Option<JThrowable<'l>> {
    let throwable = env.exception_occurred()?;
    env.exception_clear();
    Some(throwable)
}

/// Tells Java of each event. If `may_throw`, it returns the first exception of a user's callback.
pub fn deliver<'l>(
    env: &mut Env<'l>,
    events: Vec<Event>,
    may_throw: bool,
) -> Option<JThrowable<'l>> {
    let java = java().ok()?;
    let mut first = None;
    for event @ [kind, space, value] in events {
        let may_throw = may_throw && first.is_none();
        let arguments = [
            JValue::Int(kind as i32),
            JValue::Int(space as i32),
            JValue::Long(value),
            JValue::Bool(may_throw),
        ];
        let void = ReturnType::Primitive(Primitive::Void);
        // SAFETY: the id is of this class's `event`, and the arguments are as its signature says.
        let outcome = unsafe {
            env.call_static_method_unchecked(
                &*java.class,
                java.event,
                void,
                &arguments.map(|a| a.as_jni()),
            )
        };
        if outcome.is_err() {
            // The stack may have been too full to start. Java ignores a receipt that it has seen.
            events::postpone(vec![event]);
            if may_throw {
                first = take_exception(env);
            }
            env.exception_clear();
        }
    }
    first
}

struct Jvm;

impl Jvm {
    /// Runs `call` once Java has heard of everything that this thread freed.
    fn ask<T>(
        &self,
        call: impl FnOnce(&mut Env<'_>, &JClass<'_>) -> JniResult<Result<T>>,
    ) -> Result<T> {
        let in_frame = |env: &mut Env<'_>| {
            deliver(env, events::take(), false);
            call(env, &java()?.class)
        };
        // A user's callback may run ops, which must not unwind for the sake of this one.
        unwatched(|| JavaVM::singleton().and_then(|vm| vm.with_local_frame(8, in_frame)))
            .checked()?
    }
}

impl Host for Jvm {
    fn collect(&self, need: Need) -> Result<bool> {
        let budget = if let Need::Budget(id) = need { id.0 as i64 } else { 0 };
        self.ask(|env, class| {
            env.call_static_method(
                class,
                jni_str!("collect"),
                jni_sig!("(ZJ)Z"),
                &[JValue::Bool(need != Need::Growth), JValue::Long(budget)],
            )?
            .z()
            .map(Ok)
        })
    }

    fn allocate(&self, space: Space, bytes: usize, user_locked: bool) -> Result<Option<Grant>> {
        let words = self.ask(|env, class| {
            let arguments =
                [JValue::Int(space.id()), JValue::Long(bytes as i64), JValue::Bool(user_locked)];
            let answer = env.call_static_method(
                class,
                jni_str!("allocate"),
                jni_sig!("(IJZ)[J"),
                &arguments,
            )?;
            let answer = env.cast_local::<JLongArray>(answer.l()?)?;
            Ok(read_longs(env, &answer))
        })?;
        match words[..] {
            [] => Ok(None),
            [managed, offset, token] => {
                let receipt = Receipt(token);
                Ok(Some(Grant {
                    block: MANAGED.pin(managed)?.clone(),
                    offset: offset as usize,
                    receipt,
                }))
            }
            _ => Err(error!(Internal, "a manager's grant has {} words", words.len())),
        }
    }
}
