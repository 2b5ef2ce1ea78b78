//! The process's handler of SIGBUS, which comes first and passes on what is not ours.
//!
//! Its code outlives a class loader, because the library is never unmapped.

use std::ffi::{CStr, c_int, c_void};
use std::mem::{MaybeUninit, transmute};
use std::ptr::{from_ref, null};
use std::sync::Once;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use libc::{SIGBUS, sigaction, siginfo_t};

#[cfg(target_os = "linux")]
use libc::__errno_location as errno;
#[cfg(not(target_os = "linux"))]
use libc::__error as errno;

type Action = unsafe extern "C" fn(c_int, *mut siginfo_t, *mut c_void);
type Hook = unsafe extern "C" fn(c_int, *mut siginfo_t, *mut c_void, c_int) -> c_int;

/// HotSpot's entry for other handlers. It says whether the fault was one of Java code.
const HOOK_NAME: &CStr =
    if cfg!(target_os = "linux") { c"JVM_handle_linux_signal" } else { c"JVM_handle_bsd_signal" };

// These take no lock, because a signal that was sent can interrupt any code.
static NEXT: AtomicUsize = AtomicUsize::new(libc::SIG_DFL);
static NEXT_TAKES_INFO: AtomicBool = AtomicBool::new(false);
static HOOK: AtomicUsize = AtomicUsize::new(0);

/// Installs it once, and for good. Each class loader has a copy of the library, and no copy could
/// take its handler out without racing those that put theirs in.
pub fn install() {
    static INSTALLED: Once = Once::new();
    INSTALLED.call_once(|| {
        // With libjsig the JVM stays first, and has declined a fault before it comes here.
        let is_behind_jvm = symbol(c"JVM_get_signal_action") != 0;
        HOOK.store(if is_behind_jvm { 0 } else { symbol(HOOK_NAME) }, SeqCst);
        let next = exchange(None);
        pass_on_to(&next);
        // The next handler runs inside ours, so it needs its mask and its stack.
        let sa_flags = libc::SA_SIGINFO | libc::SA_RESTART | (next.sa_flags & libc::SA_ONSTACK);
        let ours = sigaction { sa_sigaction: on_signal as Action as usize, sa_flags, ..next };
        // Another copy may have come in between.
        pass_on_to(&exchange(Some(&ours)));
    });
}

fn pass_on_to(next: &sigaction) {
    NEXT_TAKES_INFO.store(next.sa_flags & libc::SA_SIGINFO != 0, SeqCst);
    NEXT.store(next.sa_sigaction, SeqCst);
}

/// Gives the process's action, and replaces it if there is a `new` one.
fn exchange(new: Option<&sigaction>) -> sigaction {
    let mut old = MaybeUninit::zeroed();
    // SAFETY: a new handler is ours, whose code stays mapped. Zeros are a valid action.
    unsafe {
        sigaction(SIGBUS, new.map_or(null(), from_ref), old.as_mut_ptr());
        old.assume_init()
    }
}

fn symbol(name: &CStr) -> usize {
    // SAFETY: the name ends in a zero.
    unsafe { libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr()).addr() }
}

unsafe extern "C" fn on_signal(number: c_int, info: *mut siginfo_t, context: *mut c_void) {
    // SAFETY: these are the system's arguments for a handler, and each address that is called was
    // stored as that of a function with this signature.
    unsafe {
        let saved = *errno();
        let is_fault = match (*info).si_code {
            libc::BUS_ADRERR | libc::BUS_OBJERR => true,
            // On ARM, macOS gives this code for any cause.
            code => cfg!(target_os = "macos") && code == libc::BUS_ADRALN,
        };
        let java_throws = || match HOOK.load(SeqCst) {
            0 => false,
            hook => transmute::<usize, Hook>(hook)(number, info, context, 0) != 0,
        };
        let handled = is_fault && super::guard::recover((*info).si_addr().addr(), java_throws);
        *errno() = saved;
        match NEXT.load(SeqCst) {
            _ if handled => {}
            // A fault repeats when this returns, and then gets what it would have without us.
            next @ (libc::SIG_DFL | libc::SIG_IGN) => _ = libc::signal(number, next),
            next if NEXT_TAKES_INFO.load(SeqCst) => {
                transmute::<usize, Action>(next)(number, info, context)
            }
            next => transmute::<usize, extern "C" fn(c_int)>(next)(number),
        }
    }
}
