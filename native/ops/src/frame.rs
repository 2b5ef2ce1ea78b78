//! The tags and flags of a call as it crosses from Java, and of its results.

tandem_base::shared_constants! {
    /// Stands for an input that is a `long`.
    LONG_TAG: i64 = -2;
    /// Stands for an input that is the bits of a `double`.
    DOUBLE_TAG: i64 = -3;

    /// A call's flag, of at most four: do without tuned kernels and vendors' libraries.
    PLAIN_KERNELS: i64 = 1;
    /// A call's flag: also give what a backward pass needs.
    TRAINING: i64 = 2;
    /// A call's flag: an output may have any shape with the planned number of elements.
    ANY_OUTPUT_SHAPE: i64 = 4;
    /// A call's flag: give the result's one element as a `long`, in place of its handle.
    BY_VALUE: i64 = 8;
    /// From this bit of a call's flags on: one more than the id of the device that it runs on if
    /// no operand is on one.
    DEVICE_SHIFT: usize = 16;

    /// A result's flag: it is dense in F order, not in C order.
    F_ORDER: i64 = 1;
    /// A result's flag: it is for a backward pass.
    INTERMEDIATE: i64 = 2;

    /// The operands that a run takes as its arguments. Any others lie in an array.
    DIRECT_OPERANDS: usize = 3;

    /// In words. A longer signature is prepared for each call, which bounds the caches' memory.
    LONGEST_CACHED_SIGNATURE: usize = 1024;
    /// The same for a call that is given several outputs, such as all of a model's parameters.
    LONGEST_CACHED_UPDATE: usize = 16384;
}
