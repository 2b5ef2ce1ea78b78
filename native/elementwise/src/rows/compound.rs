//! Two arithmetic ops as one loop, which saves a fused program a store and a load of each element.
//! Each still rounds by itself, so the bits are those of the two ops.

use crate::Row;
use crate::rule::Rule::Common;

/// The inner row's name, the outer one's, whether the inner result is the outer's first operand,
/// and the row that takes the inner operands and then the other outer one.
type Compound = (&'static str, &'static str, bool, Row);

macro_rules! compounds {
    ($($name:literal $inner:tt),+) => {
        &[$(
            compounds!(@ $name, "add", true, |a, b, c| (a $inner b) + c),
            compounds!(@ $name, "mul", true, |a, b, c| (a $inner b) * c),
            compounds!(@ $name, "sub", true, |a, b, c| (a $inner b) - c),
            compounds!(@ $name, "sub", false, |a, b, c| c - (a $inner b)),
        )+]
    };
    (@ $inner:literal, $outer:literal, $is_first:literal, |$a:tt, $b:tt, $c:tt| $formula:expr) => {
        ($inner, $outer, $is_first, row! { "compound", Common, (_, $a: T, $b: T, $c: T => T)
            float "" => $formula;
        })
    };
}

static COMPOUNDS: &[Compound] = compounds!("add" +, "sub" -, "mul" *);

/// The row for `outer` with a result of `inner` at `position`.
pub(crate) fn compound(inner: &Row, outer: &Row, position: usize) -> Option<&'static Row> {
    let is_first = position == 0 || outer.name != "sub";
    let wanted = (inner.name, outer.name, is_first);
    COMPOUNDS.iter().find(|&&(a, b, c, _)| (a, b, c) == wanted).map(|(.., row)| row)
}
