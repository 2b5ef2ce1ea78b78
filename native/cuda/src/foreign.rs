//! Calls into a library that Tandem chose, with the signatures that `cudarc` declares.
//!
//! `cudarc`'s own functions look a library up by name. They would take a toolkit's stub for the
//! driver, and the newest version on the library path for the one that suits.

/// A function as `cudarc` wraps it.
pub trait Declared {
    /// The same, as the library has it.
    type Foreign;

    /// # Safety
    /// The library's function is at `address`.
    unsafe fn at(self, address: *const ()) -> Self::Foreign;
}

/// For each number of arguments up to that of its names.
macro_rules! declare {
    (@one $($name:ident)*) => {
        impl<Status, $($name),*> Declared for unsafe fn($($name),*) -> Status {
            type Foreign = unsafe extern "C" fn($($name),*) -> Status;

            unsafe fn at(self, address: *const ()) -> Self::Foreign {
                // SAFETY: the caller's promise.
                unsafe { std::mem::transmute::<*const (), Self::Foreign>(address) }
            }
        }
    };
    () => { declare!(@one); };
    ($first:ident $($rest:ident)*) => {
        declare!(@one $first $($rest)*);
        declare!($($rest)*);
    };
}
declare!(A B C D E F G H I J K L M N O P);

/// Calls the function of that name in a [`Loaded`](crate::libraries::Loaded), which must be the same
/// one each time. It panics if there is none, as no library of the right version lacks one.
macro_rules! foreign {
    (@inferred $argument:expr) => { _ };
    ($library:expr, $($module:ident)::+, $function:ident($($argument:expr),* $(,)?)) => {{
        use $crate::{device::Handle, foreign::Declared};
        static ADDRESS: std::sync::OnceLock<Handle<*mut ()>> = std::sync::OnceLock::new();
        let address = ADDRESS.get_or_init(|| Handle($library.function(stringify!($function))));
        let declared: unsafe fn($($crate::foreign::foreign!(@inferred $argument)),*) -> _ = $($module)::+::$function;
        declared.at(address.0)($($argument),*)
    }};
}
pub(crate) use foreign;
