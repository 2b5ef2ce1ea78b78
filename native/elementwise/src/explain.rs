//! Prints a program, a node a line.

use std::fmt;

use tandem_base::Scalar;

use crate::{Program, Step};

/// The nodes shown from each end of a long program.
const SHOWN: usize = 50;

impl fmt::Display for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let hidden = SHOWN..self.nodes.len().saturating_sub(SHOWN);
        for (position, node) in self.nodes.iter().enumerate() {
            if hidden.contains(&position) {
                if position == hidden.start {
                    writeln!(f, "  ... {} more", hidden.len())?;
                }
                continue;
            }
            write!(f, "  v{position}: {} = ", node.dtype)?;
            match node.step {
                Step::Input(input) => write!(f, "input {input}"),
                Step::Constant(Scalar::Int(number)) => write!(f, "{number}"),
                Step::Constant(Scalar::Float(number)) => write!(f, "{number:?}"),
                Step::Cast(_) => f.write_str("cast"),
                Step::Exponent(_) => f.write_str("nonNegative"),
                Step::Apply(row, _) => f.write_str(row.name),
            }?;
            node.step.operands().iter().try_for_each(|operand| write!(f, " v{operand}"))?;
            writeln!(f)?;
        }
        Ok(())
    }
}
