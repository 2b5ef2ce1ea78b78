//! Random values whose parameters may differ from element to element.

use tandem_base::{DType, Result};
use tandem_ops::law::Law;
use tandem_ops::random::Args;

use super::job::{Arguments, Job};
use super::tensor::Tensor;

/// It waits for the check of the parameters, unless they are numbers.
pub fn run(job: &Job<'_>, args: &Args, law: Law, inputs: &[Tensor], out: &Tensor) -> Result<()> {
    if out.length() == 0 {
        return Ok(());
    }
    let (parameters, domains) = (&inputs[..2], law.domains());
    let spread = |index: usize| parameters[index].layout.broadcast_to(&out.layout.shape);
    let mut layouts = [spread(0)?, spread(1)?];
    tandem_copy::coalesce(&mut layouts);
    let launch = |status: usize| {
        let mut arguments = (Arguments::new(&[&layouts]).operands(parameters).operands([out]))
            .words([args.seed as usize, args.draw as usize, law as usize, status]);
        for domain in domains {
            arguments =
                arguments.float(domain.low).float(domain.high).words([domain.is_whole.into()]);
        }
        job.launch(
            template!("laws", "philox", "draws"),
            format_args!("#define LAWS {}", *NAMES),
            out.length(),
            arguments,
        )
    };
    if !parameters.iter().all(Tensor::is_number) {
        return job.check(
            move |cause, bits| domains[cause - 1].refusal(f64::from_bits(bits as u64)),
            launch,
        );
    }
    for (number, domain) in parameters.iter().zip(domains) {
        let value = f64::from_bits(number.number_as(DType::F64));
        if !domain.contains(value) {
            return Err(domain.refusal(value));
        }
    }
    launch(0)
}

static NAMES: std::sync::LazyLock<String> = std::sync::LazyLock::new(|| {
    Law::FOR_JAVA.iter().map(|(name, code)| format!("{name} = {code}, ")).collect()
});
