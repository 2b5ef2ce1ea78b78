//! The thread that ends abandoned handles. It is native, because a thread that waited in a method
//! of Tandem's would keep the class loader for ever. This one waits in the JDK's `ReferenceQueue`.

use std::ptr::null_mut;
use std::sync::{Arc, mpsc};

use jni::refs::Global;
use jni::sys::{JNI_OK, JNI_VERSION_1_8, JavaVMAttachArgs};
use jni::{AttachGuard, Env, JValue, JavaVM, jni_sig, jni_str};

use crate::callbacks::{self, Java};
use crate::prelude::*;

struct Reaper {
    java: Arc<Java>,
    queue: Global<JObject<'static>>,
    _last: Global<JObject<'static>>,
    longest_wait: jlong,
}

/// Passes each reference in `queue` to Java, or null after `millis` without one. `last` is the
/// reference that is queued when the class loader has been collected, which ends the thread.
#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_startReaper(
    env: EnvUnowned,
    _: JClass,
    queue: JObject,
    last: JObject,
    millis: jlong,
) {
    with_env(env, |env| {
        let vm = env.get_java_vm().checked()?;
        let reaper = Reaper {
            java: callbacks::java().checked()?,
            queue: env.new_global_ref(queue).checked()?,
            _last: env.new_global_ref(last).checked()?,
            longest_wait: millis,
        };
        let (attached, outcome) = mpsc::sync_channel(1);
        let thread = std::thread::Builder::new().name("tandem-cleaner".into());
        // Without the wait, a short program could end the JVM while the thread joins it.
        let started =
            thread.spawn(move || reaper.run(&vm, attached)).is_ok() && outcome.recv().is_ok();
        ensure!(started, State, "the system has no thread to give for Tandem's cleaner");
        Ok(())
    })
}

impl Reaper {
    fn run(self, vm: &JavaVM, attached: mpsc::SyncSender<()>) {
        let (vm, mut env) = (vm.get_raw(), null_mut());
        let name = c"tandem-cleaner".as_ptr().cast_mut();
        let mut arguments = JavaVMAttachArgs { version: JNI_VERSION_1_8, name, group: null_mut() };
        // SAFETY: the JVM is running, and the arguments outlast the call. The `jni` crate makes no
        // daemons, and any other thread would keep the JVM from ending.
        let status = unsafe {
            ((**vm).v1_4.AttachCurrentThreadAsDaemon)(vm, &mut env, (&raw mut arguments).cast())
        };
        if status == JNI_OK {
            let _ = attached.send(());
            // SAFETY: the environment is this thread's, and nothing uses it after the detach.
            unsafe {
                self.serve(AttachGuard::from_unowned(env.cast()).borrow_env_mut());
                ((**vm).v1_1.DetachCurrentThread)(vm);
            }
        }
    }

    fn serve(self, env: &mut Env<'_>) {
        // Only the class loader's end stops it, not an interrupt or a full heap.
        while env.with_local_frame(8, |env| self.reap(env)).unwrap_or(true) {
            env.exception_clear();
        }
    }

    /// Says whether the class loader is still there.
    fn reap(&self, env: &mut Env<'_>) -> jni::errors::Result<bool> {
        let (signature, wait) = (jni_sig!("(J)Ljava/lang/ref/Reference;"), self.longest_wait);
        let found =
            env.call_method(&self.queue, jni_str!("remove"), signature, &[wait.into()])?.l()?;
        let Some(class) = self.java.class.upgrade_local(env)? else { return Ok(false) };
        let signature = jni_sig!("(Ljava/lang/ref/Reference;)V");
        env.call_static_method(&class, jni_str!("reap"), signature, &[JValue::Object(&found)])?;
        Ok(true)
    }
}
