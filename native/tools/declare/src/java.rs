//! The text of each generated class, after its package line.

use tandem_base::DType;
use tandem_ops::elementwise::Elementwise;
use tandem_ops::list::Role;
use tandem_ops::{Kernel, abi};

pub fn natives(declarations: &[String]) -> String {
    let hash = abi::hash(&declarations.concat(), tandem_io::CONSTANTS);
    let methods =
        lines(declarations.iter().map(|each| format!("\n  public static native {each};")));
    format!(
        "/** The native library's exports. Generated from the Rust source, which documents them. */
public final class NativeOps {{
  static {{
    dev.tandem.internal.loader.NativeLibrary.load();
    Boot.start({hash}L);
  }}

  private NativeOps() {{}}
{methods}}}
"
    )
}

/// They are compile-time constants, so no program ever loads these classes.
pub fn constants() -> String {
    let classes =
        lines(abi::CONSTANTS.iter().chain(tandem_io::CONSTANTS).map(|(class, constants)| {
            let fields = lines(constants.iter().map(|&(name, value)| {
                let (of, suffix) =
                    if i32::try_from(value).is_ok() { ("int", "") } else { ("long", "L") };
                format!("    {of} {} = {value}{suffix};", constant(name))
            }));
            format!("\n  interface {class} {{\n{fields}  }}")
        }));
    format!(
        "/** Numbers that both languages know. Generated from Rust's {{@code abi}} modules. */
public interface Abi {{{classes}}}
"
    )
}

pub fn ops() -> String {
    let fields = lines(tandem_ops::all().iter().enumerate().map(|(id, op)| {
        let (name, inputs) = (op.name, op.inputs.start());
        format!("  Op {} = new Op(\"{name}\", {id}, {inputs});", constant(name))
    }));
    let rows = lines(tandem_ops::all().iter().map(|op| format!("      {},", constant(op.name))));
    let roles = lines(tandem_ops::all().iter().map(|op| format!("      {},", Role::of(op) as i32)));
    format!(
        "/** Every op. Generated from the native op table. */
public interface Ops {{
{fields}
  /** The ops by their ids. */
  final class Table {{
    static final Op[] ROWS = {{
{rows}    }};

    /** As in {{@link Abi.Role}}. */
    static final byte[] ROLES = {{
{roles}    }};

    private Table() {{}}
  }}
}}
"
    )
}

pub fn elementwise_rows() -> String {
    let ops = tandem_ops::all().iter();
    let rows = ops.filter(|op| matches!(op.kernel, Kernel::Elementwise(Elementwise::Row(_))));
    let fields = lines(
        rows.map(|op| format!("  Elementwise {0} = new Elementwise(Ops.{0});", constant(op.name))),
    );
    format!(
        "import dev.tandem.internal.Ops;

/** Generated from the native elementwise table. */
interface ElementwiseRows {{
{fields}}}
"
    )
}

pub fn dtype_facts() -> String {
    let components = abi::facts(DType::Bool).map(|(name, _)| format!("int {name}")).join(", ");
    let fields = lines(DType::ALL.into_iter().enumerate().map(|(position, dtype)| {
        let (name, facts) = (dtype.name(), abi::facts(dtype).map(|(_, fact)| fact.to_string()));
        format!(
            "  static final DTypeFacts {} = new DTypeFacts(\"{name}\", {position}, {});",
            constant(name),
            facts.join(", ")
        )
    }));
    format!(
        "/**
 * A row of the native dtype table, which this is generated from. Bit i of {{@code safeCasts}} is for
 * the row whose {{@code position}} is i, and promotion prefers the earlier row.
 */
record DTypeFacts(String name, int position, {components}) {{
{fields}}}
"
    )
}

fn lines(lines: impl Iterator<Item = String>) -> String {
    lines.map(|line| line + "\n").collect()
}

/// A name as Java spells a constant.
fn constant(name: &str) -> String {
    let (mut spelt, mut after_lower) = (String::new(), false);
    for letter in name.replace("NaN", "Nan").chars() {
        spelt.extend((after_lower && letter.is_ascii_uppercase()).then_some('_'));
        spelt.push(letter.to_ascii_uppercase());
        after_lower = letter.is_ascii_lowercase();
    }
    spelt
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spells_constants() {
        let names = ["floorDiv", "isNaN", "topK", "maxPool2d", "DType", "LONG_TAG"];
        let spelt = ["FLOOR_DIV", "IS_NAN", "TOP_K", "MAX_POOL2D", "DTYPE", "LONG_TAG"];
        assert_eq!(names.map(constant), spelt);
    }
}
