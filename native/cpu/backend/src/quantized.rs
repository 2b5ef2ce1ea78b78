use tandem_base::Result;
use tandem_base::view::{Context, View, ViewMut};
use tandem_ops::quantized::{Args, Format};
use tandem_quantized::{self as kernels, Packed};
use tandem_search::Search;

use crate::product::scoring;

pub fn run(
    context: Context<'_>,
    args: Args,
    inputs: &[View<'_>],
    outputs: &mut [ViewMut<'_>],
) -> Result<()> {
    let (out, others) = outputs.split_first_mut().expect("every op has an output");
    match args {
        Args::Quantize(format) => kernels::quantize(blocks(format), &inputs[0], out),
        Args::Dequantize(format) => kernels::dequantize(blocks(format), &inputs[0], out),
        Args::Linear(format) => {
            kernels::linear(context, blocks(format), [&inputs[0], &inputs[1]], inputs.get(2), out)?
        }
        Args::Search(format, metric) => {
            let mut spare = None;
            let corpus = Packed::of(context, blocks(format), &inputs[0], &mut spare)?;
            let search =
                Search { queries: &inputs[1], metric: scoring(metric), allowed: inputs.get(2) };
            search.run_packed(context, corpus, out, &mut others[0])?
        }
    }
    Ok(())
}

fn blocks(format: Format) -> kernels::Format {
    match format {
        Format::Q8_0 => kernels::Format::Q8_0,
        Format::Q4_0 => kernels::Format::Q4_0,
        Format::Q5_0 => kernels::Format::Q5_0,
        Format::Q4K => kernels::Format::Q4K,
        Format::Q5K => kernels::Format::Q5K,
        Format::Q6K => kernels::Format::Q6K,
    }
}
