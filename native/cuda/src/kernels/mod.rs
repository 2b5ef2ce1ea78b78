//! Runs a validated op on a GPU. Each file fills the arguments of the templates beside it.

/// The template in `NAME.cu`, after any files that it calls into.
macro_rules! template {
    ($name:literal $(, $used:literal)*) => {
        crate::launch::Template {
            name: $name,
            source: concat!($(include_str!(concat!($used, ".cu")),)* include_str!(concat!($name, ".cu"))),
        }
    };
}

mod attention;
mod attention_backward;
mod attention_blocks;
mod channels;
mod complex_product;
mod concat;
mod convolution;
mod convolution_direct;
mod convolution_patches;
mod convolution_unfolded;
mod cross_entropy;
mod epilogue;
mod ewm;
mod expression;
mod filters;
mod fourier;
mod gather;
mod generated;
mod geometry;
mod graph;
mod histogram;
mod indexing;
mod job;
mod laws;
mod linalg;
mod lines;
mod map;
mod masks;
mod normalize;
mod optimizer;
mod pad;
mod pairwise;
mod picks;
mod pieces;
mod planes;
mod pooling;
mod product;
mod quantiles;
mod quantized;
mod random;
mod ranks;
mod recurrence;
mod reduction;
mod replay;
mod resize;
mod rolling;
mod rolling_quantile;
mod rope;
mod sample;
mod scan;
mod scatter;
mod search;
mod selection;
mod series;
mod shares;
mod softmax;
mod sort;
mod sorting;
mod stacks;
mod tensor;
mod top;
mod traversal;
mod vector;
mod writes;

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use convolution::Wanted;
pub use graph::{Capture, Graph};
use job::Job;
use pooling::Pooling;
pub use replay::WIDEST_PACK;
use replay::{Recorder, Replay};
use smallvec::SmallVec;
use tandem_base::view::{Context, View, ViewMut};
use tandem_base::{Result, Scalar};
use tandem_elementwise::Program;
use tandem_memory::Checks;
use tandem_ops::fusion::Schedule;
use tandem_ops::product::{AttentionArgs, Metric};
use tandem_ops::{self as ops, Args, Operand, Plan};
use tensor::Tensor;
pub(crate) use tensor::dtypes_macro;

use crate::{System, Unverified};

static HOST_FALLBACKS: AtomicUsize = AtomicUsize::new(0);

/// How many of the GPUs' ops have run on the host.
pub fn host_fallbacks() -> usize {
    HOST_FALLBACKS.load(Relaxed)
}

/// To be called before each run on the host of a call that [`prepare`] had no kernel for. It counts
/// the run, or fails if the GPU has.
pub fn fall_back(ordinal: u8) -> Result<()> {
    System::device(ordinal.into())?.ensure_alive()?;
    count_fallback();
    Ok(())
}

pub fn count_fallback() {
    HOST_FALLBACKS.fetch_add(1, Relaxed);
}

/// A planned call that a GPU can run.
pub struct Kernel {
    name: &'static str,
    work: Work,
    /// For each input, its value if it is a number.
    numbers: SmallVec<[Option<Scalar>; 3]>,
    history: History,
}

/// A call is recorded on its second run, since many have only one.
enum History {
    NeverRun,
    RunOnce,
    Recorded(Replay),
    Unrecordable,
}

enum Work {
    Map(Box<Program>),
    Copy,
    CopyInRange,
    Creation(ops::creation::Args),
    Fusion(Arc<Schedule>, Option<reduction::Folds>),
    Epilogue(Arc<ops::epilogue::Epilogue>),
    Shaping(ops::shaping::Args),
    Reduction(reduction::Folds),
    Line(ops::lines::Args),
    Rope(ops::rope::Args),
    Indexing(ops::indexing::Args),
    Series(ops::series::Args),
    Fourier(ops::signal::Fourier),
    Upfirdn(ops::signal::Rates),
    Cascade(usize),
    Sorting(ops::sorting::Args),
    Quantiles(ops::reduction::Args),
    Sample(ops::random::Args),
    Mmul,
    Linear,
    Attention(AttentionArgs),
    AttentionBackward(AttentionArgs),
    Convolution(Wanted, ops::product::Window),
    Pool(Pooling, [ops::image::Window; 2]),
    Unpool([ops::image::Window; 2]),
    Resize(ops::image::ResizeMode),
    Unresize(ops::image::ResizeMode),
    Pairwise(Metric),
    Search(Metric),
    Quantized(ops::quantized::Args),
    Recurrence,
    RecurrenceBackward,
    Random(random::Draw),
    Linalg(ops::linalg::Args),
    Optimizer(ops::optimizer::Rule),
}

/// The kernel for a call that was planned with these operands, or `None` if it must run on the host.
///
/// Either answer holds as long as the plan does, since NVRTC is looked for only once.
pub fn prepare(
    ordinal: u8,
    name: &'static str,
    plan: &Plan,
    inputs: &[Operand],
) -> Result<Option<Kernel>> {
    let device = System::device(ordinal.into())?;
    device.ensure_alive()?;
    if device.ensure_kernels().is_err() {
        return Ok(None);
    }
    let numbers = inputs.iter().map(|input| input.weak).collect();
    Ok(Work::of(plan, inputs)?.map(|work| Kernel {
        name,
        work,
        numbers,
        history: History::NeverRun,
    }))
}

impl Work {
    fn of(plan: &Plan, inputs: &[Operand]) -> Result<Option<Self>> {
        use ops::{elementwise, image, product::Args::*};
        let convolve = |wanted, window| Some(Self::Convolution(wanted, window));
        Ok(match &plan.args {
            Args::Elementwise(elementwise::Args::Row { row, types }) => {
                Some(Self::Map(Box::new(elementwise::program(row, types)?)))
            }
            &Args::Elementwise(elementwise::Args::Copy { checks_range }) => {
                Some(if checks_range { Self::CopyInRange } else { Self::Copy })
            }
            &Args::Creation(args) => Some(Self::Creation(args)),
            Args::Shaping(args) => Some(Self::Shaping(args.clone())),
            Args::Epilogue(epilogue) => Some(Self::Epilogue(Arc::clone(epilogue))),
            Args::Fusion(schedule) => {
                let work = |folds| Self::Fusion(Arc::clone(schedule), folds);
                match &schedule.closing {
                    None => Some(work(None)),
                    Some(closing) => {
                        reduction::Folds::of(&closing.args).map(|folds| work(Some(folds)))
                    }
                }
            }
            Args::Reduction(args) if quantiles::includes(args.statistic) => {
                Some(Self::Quantiles(args.clone()))
            }
            Args::Reduction(args) if inputs[0].weak.is_none() => {
                reduction::Folds::of(args).map(Self::Reduction)
            }
            Args::Line(args) => Some(Self::Line(*args)),
            Args::Rope(args) => Some(Self::Rope(args.clone())),
            Args::Indexing(args) => Some(Self::Indexing(args.clone())),
            &Args::Series(args) => Some(Self::Series(args)),
            Args::Signal(ops::signal::Args::Fourier(args)) => {
                crate::fft::is_present().then(|| Self::Fourier(args.clone()))
            }
            &Args::Signal(ops::signal::Args::Upfirdn(rates)) => Some(Self::Upfirdn(rates)),
            &Args::Signal(ops::signal::Args::Cascade { axis }) => Some(Self::Cascade(axis)),
            &Args::Sorting(args) => Some(Self::Sorting(args)),
            Args::Random(args) if sample::includes(args) => Some(Self::Sample(*args)),
            Args::Product(Mmul) => Some(Self::Mmul),
            Args::Product(Linear) => Some(Self::Linear),
            &Args::Product(Attention(args)) => Some(Self::Attention(args)),
            &Args::Product(AttentionBackward(args)) => Some(Self::AttentionBackward(args)),
            &Args::Product(Conv2d(window)) => convolve(Wanted::Result, window),
            &Args::Product(Conv2dBackwardInput(window)) => convolve(Wanted::Input, window),
            &Args::Product(Conv2dBackwardWeight(window)) => convolve(Wanted::Weight, window),
            &Args::Image(image::Args::MaxPool(windows)) => {
                Some(Self::Pool(Pooling::Largest, windows))
            }
            &Args::Image(image::Args::AvgPool(windows)) => {
                Some(Self::Pool(Pooling::Average, windows))
            }
            &Args::Image(image::Args::ArgMaxPool(windows)) => {
                Some(Self::Pool(Pooling::Place, windows))
            }
            &Args::Image(image::Args::PoolBackward(windows)) => Some(Self::Unpool(windows)),
            &Args::Image(image::Args::Resize(mode)) => Some(Self::Resize(mode)),
            &Args::Image(image::Args::ResizeBackward(mode)) => Some(Self::Unresize(mode)),
            &Args::Product(Pairwise(metric)) => Some(Self::Pairwise(metric)),
            &Args::Product(Search { metric, .. }) => Some(Self::Search(metric)),
            &Args::Quantized(args) => Some(Self::Quantized(args)),
            Args::Product(Recurrence) => Some(Self::Recurrence),
            Args::Product(RecurrenceBackward) => Some(Self::RecurrenceBackward),
            Args::Random(args) => random::Draw::of(args, plan.outputs[0].dtype).map(Self::Random),
            &Args::Linalg(args) => {
                linalg::suits(args.op, plan, inputs).then_some(Self::Linalg(args))
            }
            &Args::Optimizer(rule) => Some(Self::Optimizer(rule)),
            _ => None,
        })
    }
}

impl Kernel {
    /// Queues the call on the GPU that it was prepared for. The views and the workspace are in its
    /// memory, except for the views of numbers. It gives the checks that its results depend on.
    pub fn run(
        &mut self,
        ordinal: u8,
        context: Context<'_>,
        inputs: &[View<'_>],
        outputs: &mut [ViewMut<'_>],
    ) -> Result<(Checks, Unverified)> {
        let device = System::device(ordinal.into())?;
        // Each launch then finds the context current.
        let current = device.enter()?;
        let views: SmallVec<[_; 8]> =
            inputs.iter().chain(outputs.iter().map(|view| &**view)).collect();
        let mut job = Job::new(device, context);
        job.deferring = self.defers().then_some(self.name);
        let queued = match &self.history {
            // SAFETY: it suits the views, and a kernel runs on one GPU.
            History::Recorded(replay) if replay.suits(&views) => unsafe {
                replay.run(&current, context.workspace, &views, job.deferred.get_mut())
            },
            _ => self.work_out(&mut job, &views, inputs.len()),
        };
        let checks = job.deferred.into_inner().finish(device);
        queued.and(checks).map(|checks| (checks, job.unverified.into_inner()))
    }

    /// False if a run on these views is a replay, whose kernels are all verified.
    pub fn may_be_unverified(&self, inputs: &[View<'_>], outputs: &[ViewMut<'_>]) -> bool {
        let views = || -> SmallVec<[_; 8]> {
            inputs.iter().chain(outputs.iter().map(|view| &**view)).collect()
        };
        System::get().is_ok_and(|system| system.settings.verifies)
            && !matches!(&self.history, History::Recorded(replay) if replay.suits(&views()))
    }

    /// Whether it may write its result and fail later. It must then be given new memory.
    pub fn defers(&self) -> bool {
        use ops::indexing::Args::{Gather, Nonzero, OneHot, TakeMasked};
        use ops::lines::Args::{CrossEntropy, EmbeddingBackward};
        use ops::random::Distribution::Categorical;
        matches!(
            self.work,
            Work::Indexing(Gather(_) | Nonzero | OneHot | TakeMasked)
                | Work::Line(CrossEntropy(_) | EmbeddingBackward)
                | Work::Cascade(_)
                | Work::Sample(ops::random::Args { distribution: Categorical { .. }, .. })
        )
    }

    fn work_out(&mut self, job: &mut Job<'_>, views: &[&View<'_>], inputs: usize) -> Result<()> {
        job.recorder = matches!(self.history, History::RunOnce).then(|| Recorder::new(views));
        let tensor = |(index, view): (usize, &&View<'_>)| match self.numbers.get(index) {
            Some(&Some(number)) => Tensor::number(number),
            _ => Tensor::recorded(view, index, job.recorder.as_ref()),
        };
        let tensors: SmallVec<[_; 5]> = views.iter().enumerate().map(tensor).collect();
        let (inputs, outputs) = tensors.split_at(inputs);
        self.queue(job, inputs, outputs)?;
        if let History::NeverRun = self.history {
            self.history = History::RunOnce;
        } else if let Some(recorder) = job.recorder.take()
            && job.unverified.get_mut().is_empty()
        {
            self.history = recorder.finish(views).map_or(History::Unrecordable, History::Recorded);
        }
        Ok(())
    }

    fn queue(&self, job: &Job<'_>, inputs: &[Tensor], outputs: &[Tensor]) -> Result<()> {
        let out = &outputs[0];
        match &self.work {
            Work::Map(program) => map::run(job, program, inputs, out),
            Work::Copy => map::copy(job, &inputs[0], out),
            Work::CopyInRange => map::copy_in_range(job, &inputs[0], out),
            Work::Creation(args) => generated::create(job, *args, inputs, out),
            Work::Shaping(args) => shape(job, args, inputs, out),
            Work::Fusion(schedule, None) => map::run(job, &schedule.whole, inputs, out),
            Work::Fusion(schedule, Some(folds)) => {
                folds.run_fused(job, &schedule.whole, inputs, &schedule.shape, out)
            }
            Work::Epilogue(args) => epilogue::run(job, args, inputs, out),
            Work::Reduction(folds) => folds.run(job, &inputs[0], out),
            Work::Line(args) => lines::run(job, *args, inputs, outputs),
            Work::Rope(args) => rope::run(job, args, inputs, out),
            Work::Indexing(args) => indexing::run(job, args, inputs, out),
            Work::Series(args) => series::run(job, *args, inputs, out),
            Work::Fourier(args) => fourier::run(job, args, inputs, out),
            Work::Upfirdn(rates) => filters::upfirdn(job, *rates, inputs, out),
            Work::Cascade(axis) => filters::cascade(job, *axis, inputs, outputs),
            Work::Sorting(args) => sorting::run(job, *args, inputs, outputs),
            Work::Quantiles(args) => quantiles::run(job, args, &inputs[0], out),
            Work::Sample(args) => sample::run(job, args, inputs, out),
            Work::Mmul => product::mmul(job, &inputs[0], &inputs[1], out),
            Work::Linear => product::linear(job, inputs, out),
            Work::Attention(args) => attention::run(job, *args, inputs, out),
            Work::AttentionBackward(args) => attention_backward::run(job, *args, inputs, outputs),
            &Work::Convolution(wanted, window) => {
                convolution::run(job, wanted, window, inputs, out)
            }
            &Work::Pool(pooling, windows) => pooling::pool(job, pooling, windows, &inputs[0], out),
            Work::Unpool(windows) => pooling::unpool(job, *windows, inputs, out),
            Work::Resize(mode) => resize::resize(job, *mode, &inputs[0], out),
            Work::Unresize(mode) => resize::unresize(job, *mode, &inputs[0], out),
            Work::Pairwise(metric) => pairwise::run(job, *metric, &inputs[0], &inputs[1], out),
            Work::Search(metric) => search::run(job, *metric, inputs, outputs),
            Work::Quantized(args) => quantized::run(job, *args, inputs, outputs),
            Work::Recurrence => recurrence::forward(job, inputs, outputs),
            Work::RecurrenceBackward => recurrence::backward(job, inputs, outputs),
            Work::Random(draw) => draw.run(job, out),
            Work::Linalg(args) => linalg::run(job, *args, inputs, outputs),
            Work::Optimizer(rule) => optimizer::run(job, *rule, inputs, outputs),
        }
    }
}

fn shape(job: &Job<'_>, args: &ops::shaping::Args, inputs: &[Tensor], out: &Tensor) -> Result<()> {
    use ops::shaping::Args::*;
    match args {
        Concat { axis } => concat::run(job, *axis, inputs, out),
        Roll { shifts } => pad::roll(job, shifts, &inputs[0], out),
        Pad { mode, before } => pad::pad(job, *mode, before, &inputs[0], &inputs[1], out),
        &Triangle { upper, diagonal } => pad::triangle(job, upper, diagonal, &inputs[0], out),
    }
}

/// Queues a strided copy and cast within a GPU's memory.
pub fn copy(
    ordinal: u8,
    context: Context<'_>,
    from: &View<'_>,
    to: &mut ViewMut<'_>,
) -> Result<()> {
    let job = Job::new(System::device(ordinal.into())?, context);
    map::copy(&job, &Tensor::of(from), &Tensor::of(to))
}
