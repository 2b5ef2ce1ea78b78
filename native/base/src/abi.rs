//! Numbers that Java knows too. Its class `Abi` is generated from the lists that the macros make.

/// Names and values.
pub type Constants = &'static [(&'static str, i64)];

/// Declares integer constants, and lists them as `FOR_JAVA`.
#[macro_export]
macro_rules! shared_constants {
    ($($(#[$doc:meta])* $name:ident: $type:ty = $value:expr;)+) => {
        $($(#[$doc])* pub const $name: $type = $value;)+

        pub const FOR_JAVA: $crate::abi::Constants = &[$((stringify!($name), $name as i64)),+];
    };
}

/// Declares an enum of codes, and lists them as its `FOR_JAVA`.
#[macro_export]
macro_rules! shared_enum {
    ($(#[$meta:meta])* pub enum $enum:ident { $($(#[$doc:meta])* $name:ident = $code:literal,)+ }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $enum {
            $($(#[$doc])* $name = $code,)+
        }

        impl $enum {
            pub const FOR_JAVA: $crate::abi::Constants = &[$((stringify!($name), $code)),+];
        }
    };
}

pub mod limit {
    shared_constants! {
        /// ND4J's limit.
        MAX_RANK: usize = 32;
        /// That of every block of memory, in bytes.
        ALIGNMENT: usize = 64;
    }
}

/// The fields of a handle, from its lowest bit up. A generation has the rest.
pub mod handle {
    shared_constants! {
        INDEX_BITS: u32 = 26;
        /// A buffer's label is the code of its dtype.
        LABEL_BITS: u32 = 5;
        KIND_BITS: u32 = 4;
    }
}

/// The table that a handle is from.
pub mod handle_kind {
    shared_constants! {
        BUFFER: u8 = 1;
        LEASE: u8 = 2;
        LEASED_BLOCK: u8 = 3;
        TAD_PACK: u8 = 4;
        BUDGET: u8 = 5;
        MANAGED_BLOCK: u8 = 6;
        ARCHIVE: u8 = 7;
    }
}

pub mod device_id {
    shared_constants! {
        CPU_ID: i32 = -1;
        /// Lower ids are CUDA's ordinals, as in ND4J.
        FIRST_VIRTUAL_ID: i32 = 100;
        VIRTUAL_DEVICES: u8 = 8;
    }
}

shared_enum! {
    /// What the backend tells Java of.
    pub enum EventKind {
        Returned = 0,
        Allocated = 1,
        Released = 2,
        ToDevice = 3,
        ToHost = 4,
        Pressure = 5,
        WrongKernel = 6,
    }
}
