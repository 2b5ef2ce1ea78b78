//! All that Java's generated sources take from Rust, and the hash that ties them to one library.

use tandem_base::abi::{Constants, EventKind, device_id, handle, handle_kind, limit};
use tandem_base::{DType, ErrorKind, Kind};

/// Each becomes a class of that name in Java's `Abi`.
pub const CONSTANTS: &[(&str, Constants)] = &[
    ("Causal", crate::product::Causal::FOR_JAVA),
    ("DTypeKind", Kind::FOR_JAVA),
    ("DeviceId", device_id::FOR_JAVA),
    ("ErrorKind", ErrorKind::FOR_JAVA),
    ("EventKind", EventKind::FOR_JAVA),
    ("Frame", crate::frame::FOR_JAVA),
    ("FusionParts", tandem_elementwise::parts::FOR_JAVA),
    ("FusionTag", crate::fusion::tag::FOR_JAVA),
    ("Handle", handle::FOR_JAVA),
    ("HandleKind", handle_kind::FOR_JAVA),
    ("Law", crate::law::Law::FOR_JAVA),
    ("Limit", limit::FOR_JAVA),
    ("ListTag", crate::list::tag::FOR_JAVA),
    ("LossCode", crate::lines::LossReduction::FOR_JAVA),
    ("Metric", crate::product::Metric::FOR_JAVA),
    ("OptimizerTag", crate::optimizer::tag::FOR_JAVA),
    ("PadMode", crate::shaping::PadMode::FOR_JAVA),
    ("QuantizedBlock", crate::quantized::block::FOR_JAVA),
    ("QuantizedFormat", crate::quantized::Format::FOR_JAVA),
    ("ResizeMode", crate::image::ResizeMode::FOR_JAVA),
    ("Role", crate::list::Role::FOR_JAVA),
    ("SeriesStatistic", crate::series::Statistic::FOR_JAVA),
    ("Scaling", crate::signal::Scaling::FOR_JAVA),
    ("RopeLimit", crate::rope::FOR_JAVA),
];

/// The fields of Java's `DTypeFacts`, but for the name.
pub fn facts(dtype: DType) -> [(&'static str, i64); 6] {
    let precision = dtype.precision().unwrap_or_default();
    [
        ("code", dtype.code().into()),
        ("byteSize", dtype.size() as i64),
        ("kind", dtype.kind() as i64),
        ("safeCasts", dtype.safe_casts().into()),
        ("digits", precision.digits.into()),
        ("maxExponent", precision.max_exponent.into()),
    ]
}

/// The library and the jar compare it at load. `exports` are the native methods' declarations, and
/// `more` are the constants of crates that this one does not know.
pub fn hash(exports: &str, more: &[(&str, Constants)]) -> i64 {
    let constants =
        CONSTANTS.iter().chain(more).flat_map(|(_, constants)| constants.iter().copied());
    let dtypes = DType::ALL.into_iter().flat_map(|d| [(d.name(), 0)].into_iter().chain(facts(d)));
    let ops = crate::all().iter().map(|op| op.name).zip(0..);
    fnv([(exports, 0)].into_iter().chain(constants).chain(dtypes).chain(ops))
}

/// FNV-1a, because the standard hasher may differ between the compilers of a jar and a library.
fn fnv<'a>(entries: impl IntoIterator<Item = (&'a str, i64)>) -> i64 {
    let step = |hash: u64, byte: u8| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    let bytes = entries.into_iter().flat_map(|(name, n)| name.bytes().chain(n.to_le_bytes()));
    bytes.fold(0xcbf2_9ce4_8422_2325, step) as i64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_hash_follows_types_names_and_values() {
        assert_ne!(hash("long[] f(long n)", &[]), hash("long[] f(int n)", &[]));
        assert_ne!(hash("", &[("Mode", &[("A", 0)])]), hash("", &[("Mode", &[("A", 1)])]));
        let table = fnv([("add", 0), ("sub", 1)]);
        assert_ne!(table, fnv([("sub", 0), ("add", 1)]));
        assert_ne!(table, fnv([("add", 0), ("sub", 2)]));
    }
}
