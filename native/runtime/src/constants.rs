pub const LONG_TAG: i64 = -2;
pub const DOUBLE_TAG: i64 = -3;
pub const PLAIN_KERNELS: i64 = 1;
pub const TRAINING: i64 = 2;
pub const ANY_OUTPUT_SHAPE: i64 = 4;
pub const F_ORDER: i64 = 1;
pub const INTERMEDIATE: i64 = 2;
pub const LONGEST_CACHED_SIGNATURE: usize = 128;
