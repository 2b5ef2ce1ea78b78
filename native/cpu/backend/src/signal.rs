use tandem_base::Result;
use tandem_base::view::{Context, View, ViewMut};
use tandem_filters::{Resampling, cascade};
use tandem_fourier::{Fourier, Kind};
use tandem_ops::signal::{self, Args, Rates, Spectrum};

pub(crate) fn run(
    context: Context<'_>,
    args: &Args,
    inputs: &[View<'_>],
    outputs: &mut [ViewMut<'_>],
) -> Result<()> {
    match *args {
        Args::Cascade { axis } => cascade(context, axis, inputs, outputs),
        _ if outputs[0].length() == 0 => Ok(()),
        Args::Upfirdn(Rates { up, down, start }) => {
            Resampling { up, down, start }.run(context, &inputs[0], &inputs[1], &mut outputs[0])
        }
        Args::Fourier(signal::Fourier { spectrum, inverse, scale, length, ref axes }) => {
            let kind = match spectrum {
                Spectrum::Whole => Kind::Complex,
                Spectrum::HalfOut => Kind::RealToHalf,
                Spectrum::HalfIn => Kind::HalfToReal,
            };
            let fourier = Fourier { kind, inverse, scale, length, axes };
            fourier.run(context, &inputs[0], inputs.get(1), &mut outputs[0])
        }
    }
}
