//! The library's life across class loaders.
//!
//! Its code is never unmapped, because threads that called it keep destructors of thread-locals that
//! lie in it, and the process may keep a signal handler. So when a class loader is collected, all
//! that it held is freed here, and the next loader of the same file finds the library as new.

use std::ffi::c_void;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use jni::sys::{JNI_ERR, JNI_VERSION_1_8, JavaVM};
use tandem_runtime::handles::{ARCHIVES, BUFFERS, EXPOSED, HOLDS, LISTS, MANAGED, POLICIES};
use tandem_runtime::{calls, handles, tad_packs};
use tandem_simd::Isa;

use crate::callbacks;
use crate::prelude::*;

static WAS_UNLOADED: AtomicBool = AtomicBool::new(false);

#[unsafe(no_mangle)]
extern "system" fn JNI_OnLoad(_: *mut JavaVM, _: *mut c_void) -> jint {
    if stay_mapped(JNI_OnLoad as *const c_void) { JNI_VERSION_1_8 } else { JNI_ERR }
}

/// No call is running and none can begin, and no leased `ByteBuffer` is left: each refers to the
/// class loader.
#[unsafe(no_mangle)]
extern "system" fn JNI_OnUnload(_: *mut JavaVM, _: *mut c_void) {
    WAS_UNLOADED.store(true, Relaxed);
    // There is nobody to tell of a failure.
    let _ = std::panic::catch_unwind(|| {
        callbacks::uninstall();
        tandem_memory::reset(end_all_handles);
        tandem_copy::pool::stop();
        tandem_runtime::forget_plans();
        Isa::available().last().map(Isa::select);
    });
}

/// Whether an earlier class loader had this copy of the library.
#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_wasUnloaded(
    env: EnvUnowned,
    _: JClass,
) -> jboolean {
    guard_plain(env, || Ok(WAS_UNLOADED.load(Relaxed)))
}

fn end_all_handles() {
    let open =
        LISTS.handles().chain(HOLDS.handles()).chain(EXPOSED.handles()).chain(BUFFERS.handles());
    let open = open.chain(ARCHIVES.handles()).chain(MANAGED.handles()).chain(POLICIES.handles());
    open.for_each(|handle| drop(handles::release(handle)));
    calls::forget_all();
    tad_packs::clear_registry();
    tad_packs::clear_cache();
}

/// Keeps the library that has `address` in the process for good.
#[cfg(unix)]
fn stay_mapped(address: *const c_void) -> bool {
    let mut library = std::mem::MaybeUninit::<libc::Dl_info>::uninit();
    let flags = libc::RTLD_LAZY | libc::RTLD_NOLOAD | libc::RTLD_NODELETE;
    // SAFETY: a `dladdr` that succeeds has filled in the name, and `RTLD_NOLOAD` runs no new code.
    unsafe {
        libc::dladdr(address, library.as_mut_ptr()) != 0
            && !libc::dlopen(library.assume_init().dli_fname, flags).is_null()
    }
}

#[cfg(windows)]
fn stay_mapped(address: *const c_void) -> bool {
    use windows_sys::Win32::System::LibraryLoader::{
        GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS, GET_MODULE_HANDLE_EX_FLAG_PIN, GetModuleHandleExW,
    };
    let flags = GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN;
    let mut module = std::ptr::null_mut();
    // SAFETY: with these flags the name is any address in the module, and is not read.
    unsafe { GetModuleHandleExW(flags, address.cast(), &mut module) != 0 }
}
