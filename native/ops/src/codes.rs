//! Enums that cross from Java as an integer argument.

/// As `shared_enum!`, with a way back from the code. An error calls that `$noun`.
macro_rules! argument_enum {
    ($(#[$meta:meta])* pub enum $enum:ident as $noun:literal {
        $($(#[$doc:meta])* $name:ident = $code:literal,)+
    }) => {
        tandem_base::shared_enum! {
            $(#[$meta])*
            pub enum $enum { $($(#[$doc])* $name = $code,)+ }
        }

        impl $enum {
            /// The request's integer argument at `index`.
            pub(crate) fn of(request: &crate::Request<'_>, index: usize) -> tandem_base::Result<Self> {
                match request.int(index, $noun)? {
                    $($code => Ok(Self::$name),)+
                    other => {
                        let known = [$(concat!($code, " (", stringify!($name), ")")),+].join(", ");
                        Err(tandem_base::error!(Argument, "{} {other} is not one of {known}", $noun))
                    }
                }
            }
        }
    };
}
