//! Other threads wait for the lock that a small kernel runs under, so its work must be short.

use tandem_base::{DType, Layout, Order};
use tandem_cpu::Written;
use tandem_ops::{Operand, Request};

fn operand(dtype: DType, shape: &[usize]) -> Operand {
    Operand { dtype, layout: Layout::dense(shape, Order::C), weak: None }
}

#[test]
fn a_scatter_is_small_only_if_it_picks_few_elements() {
    let table = operand(DType::F32, &[1, 64]);
    for (rows, is_small) in [(64, true), (65, false)] {
        let inputs = [operand(DType::F32, &[]), operand(DType::I64, &[rows])];
        let destination = Some(&table);
        let request = Request { inputs: &inputs, destination, ints: &[0], ..Request::default() };
        let plan = tandem_ops::all()[tandem_ops::id_of("addAt").unwrap()].plan(&request).unwrap();
        let output = Written { dtype: table.dtype, layout: &table.layout };
        assert_eq!(tandem_cpu::prepare(&plan, &inputs, output, true).is_some(), is_small);
    }
}
