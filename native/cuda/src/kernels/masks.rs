//! Reads and writes under a mask of a table's leading axes, with no list of positions.

use tandem_base::{Result, ensure};
use tandem_elementwise::{Builder, Type};
use tandem_ops::Operand;

use super::job::{Arguments, Job};
use super::map;
use super::tensor::Tensor;

/// In elements of the table. Each thread counts the truths before its own.
const LARGEST: usize = 4096;

pub fn suits(table: &Operand) -> bool {
    table.weak.is_none() && (1..=LARGEST).contains(&table.layout.length())
}

pub fn take(job: &Job<'_>, table: &Tensor, mask: &Tensor, out: &Tensor) -> Result<()> {
    let [mut elements, mut truths] = [table, mask].map(|tensor| [tensor.layout.clone()]);
    tandem_copy::coalesce(&mut elements);
    tandem_copy::coalesce(&mut truths);
    let (row, total) = (table.length() / mask.length(), out.length());
    let found = job.watch(|status| {
        let arguments = (Arguments::new(&[&elements, &truths]))
            .operands([&table.bits(), mask, &out.bits()])
            .words([row, total, status]);
        job.launch(template!("masked"), format_args!(""), table.length(), arguments)
    })?;
    let found = found.map_or(total, |found| found as usize);
    ensure!(found == total, Argument, "{found} elements are picked, but {total} were counted");
    Ok(())
}

pub fn fill(job: &Job<'_>, value: &Tensor, mask: &Tensor, table: &Tensor) -> Result<()> {
    let mask = (mask.layout.rank()..table.layout.rank())
        .fold(mask.clone(), |mask, axis| mask.expanded(axis));
    let operands = [mask, value.clone(), table.clone()];
    let choice =
        tandem_elementwise::rows().find(|row| row.name == "where").expect("it is in the table");
    let mut builder = Builder::default();
    let terms = [0, 1, 2].map(|index| builder.operand(index, Type::Strong(operands[index].dtype)));
    let chosen = builder.apply(choice, &terms)?;
    map::run(job, &builder.finish(chosen), &operands, table)
}
