//! Scaled dot-product attention in one pass over the keys.

use smallvec::SmallVec;
use tandem_base::{DType, Result};
use tandem_ops::product::AttentionArgs;

use super::attention_blocks;
use super::job::{Arguments, Grid, Job, WARP};
use super::map;
use super::stacks::{
    batch, has_runs, in_runs, is_half, lanes_of, merged, permuted, pitched, sides, split,
    stretched, summed,
};
use super::tensor::{Tensor, stored};
use crate::launch::Template;

/// The keys and values of the heads that take turns should stay in the cache together.
const CACHED_BYTES: usize = 16 << 20;
/// A split has at least this many keys, and a multiple of them, so that it has whole tiles.
const SPLIT_KEYS: usize = 128;

/// Up to this many queries and keys a tile would be almost empty.
const SHORT: [usize; 2] = [16, 32];

/// The operands of a call, each a stack with the same leading axes.
#[derive(Clone)]
pub struct Attention {
    pub query: Tensor,
    pub key: Tensor,
    pub value: Tensor,
    pub mask: Option<Tensor>,
    /// Query `i` sees the keys up to `i` plus this, which is `None` if all see all.
    pub diagonal: Option<isize>,
    pub scale: f64,
    is_short: bool,
}

impl Attention {
    /// The inputs are the query, the key, the value and perhaps a mask.
    pub fn of(args: AttentionArgs, inputs: &[Tensor], stack: &[usize]) -> Result<Self> {
        let each = |index: usize| stretched(&inputs[index], stack, inputs[index].sides());
        let (query, key, value) = (each(0)?, each(1)?, each(2)?);
        let scores = [query.sides()[0], key.sides()[0]];
        let mask = inputs.get(3).map(|mask| stretched(mask, stack, scores)).transpose()?;
        let diagonal = args.diagonal.filter(|&diagonal| diagonal + 1 < scores[1] as isize);
        let is_short = scores[0] <= SHORT[0] && scores[1] <= SHORT[1];
        Ok(Self { query, key, value, mask, diagonal, scale: args.scale, is_short })
    }

    /// The queries, the keys, and the features of a key and of a value.
    pub fn sizes(&self) -> [usize; 4] {
        let ([queries, depth], [keys, width]) = (self.query.sides(), self.value.sides());
        [queries, keys, depth, width]
    }

    pub fn heads(&self) -> usize {
        batch(&self.query).length()
    }

    /// The kernels of one pass count rows and blocks in 32 bits.
    pub fn fits_32_bits(&self) -> bool {
        let [queries, keys, ..] = self.sizes();
        let rows = queries.max(keys);
        rows < 1 << 30 && self.heads().saturating_mul(rows.div_ceil(4)) < 1 << 31
    }

    pub fn hides(&self) -> bool {
        self.mask.is_some() || self.diagonal.is_some()
    }

    /// Whether weights are rounded to `dtype` for tensor cores. Others stay in float32 or float64.
    pub fn rounds_weights(&self, job: &Job<'_>, dtype: DType) -> bool {
        let oldest = if dtype == DType::F16 { 70 } else { 80 };
        is_half(dtype) && job.device.capability >= oldest && !self.is_short
    }

    /// The diagonal as an argument of a kernel.
    pub fn reach(&self) -> usize {
        self.diagonal.map_or(self.sizes()[1], isize::cast_unsigned)
    }

    /// With operands of `dtype` in whole vectors, and a mask in runs of `mask_run` elements.
    pub fn aligned(&self, job: &Job<'_>, dtype: DType, mask_run: usize) -> Result<Self> {
        self.aligned_beside(job, [dtype; 2], mask_run)
    }

    /// The same, with keys and values of the second dtype.
    fn aligned_beside(
        &self,
        job: &Job<'_>,
        [dtype, cached]: [DType; 2],
        mask_run: usize,
    ) -> Result<Self> {
        let each = |tensor, dtype| in_runs(job, tensor, dtype, lanes_of(dtype));
        let mask = self.mask.as_ref().map(|mask| {
            let is_read = mask.dtype == DType::Bool || mask.dtype == dtype;
            in_runs(job, mask, if is_read { mask.dtype } else { summed(dtype) }, mask_run)
        });
        let (query, key, value) =
            (each(&self.query, dtype)?, each(&self.key, cached)?, each(&self.value, cached)?);
        Ok(Self { query, key, value, mask: mask.transpose()?, ..*self })
    }

    /// The types that every kernel takes.
    pub fn types(&self) -> String {
        let dtype = self.query.dtype;
        let mask = self.mask.as_ref().map_or("struct Unmasked", |mask| stored(mask.dtype));
        format!(
            "typedef {} T; typedef {} Cached; typedef {} W; typedef {mask} M;",
            stored(dtype),
            stored(self.key.dtype),
            stored(summed(dtype))
        )
    }

    /// Heads that share their keys and values become one with more queries, which reads them once.
    fn grouped(&self, out: &Tensor) -> Option<(Self, Tensor)> {
        let axis = out.layout.rank().checked_sub(3)?;
        let is_shared = |tensor: &Tensor| tensor.layout.strides[axis] == 0;
        if self.diagonal.is_some() || !is_shared(&self.key) || !is_shared(&self.value) {
            return None;
        }
        let joined = |tensor: &Tensor| merged(tensor, axis..axis + 2);
        let once = |x: &Tensor| x.with(x.layout.select((0..axis).chain([axis + 1, axis + 2])));
        let mask = match &self.mask {
            Some(mask) => Some(joined(mask)?),
            None => None,
        };
        let (query, key, value) = (joined(&self.query)?, once(&self.key), once(&self.value));
        Some((Self { query, key, value, mask, ..*self }, joined(out)?))
    }

    /// Those of `attention.cu`. `parts` holds the results of split keys.
    fn arguments(&self, out: &Tensor, parts: &Tensor, [splits, chunk]: [usize; 2]) -> Arguments {
        let [queries, keys, depth, _] = self.sizes();
        let width = out.sides()[1];
        let mask = self.mask.as_ref().unwrap_or(out);
        let bytes = keys * (depth + width) * out.dtype.size();
        let turns = if self.diagonal.is_some() { CACHED_BYTES / bytes.max(1) } else { 1 };
        (matrices(&[&self.query, &self.key, &self.value, mask, out]))
            .words([queries, keys, depth, width, self.reach()])
            .operands([parts])
            .words([splits, chunk, turns.clamp(1, self.heads())])
            .float(self.scale)
    }

    /// Makes again each row of `out` that has a NaN, in case a hidden value has put it there.
    pub fn repair(&self, job: &Job<'_>, out: &Tensor) -> Result<()> {
        let [queries, keys, ..] = self.sizes();
        job.launch(
            template!("attention_repair", "attention_scores", "attention"),
            format_args!("{}", self.types()),
            self.heads() * queries * WARP,
            self.arguments(out, out, [1, keys]),
        )
    }
}

/// A walk over the heads of some stacks, and then each as a `Matrix`.
pub fn matrices(stacks: &[&Tensor]) -> Arguments {
    let mut starts: SmallVec<[_; 5]> = stacks.iter().map(|stack| batch(stack)).collect();
    tandem_copy::coalesce(&mut starts);
    stacks.iter().fold(Arguments::new(&[&starts]), |arguments, &stack| {
        arguments.operands([stack]).words([sides(stack)[0].1.cast_unsigned()])
    })
}

/// The bound on the features that a kernel is compiled for. It has few values, since each is a
/// kernel to compile.
pub fn bound_on(features: usize) -> Option<usize> {
    [32, 64, 96, 128, 256].into_iter().find(|&bound| bound >= features)
}

/// The shared memory of `tiles.cu` for tiles with this many rows in all.
pub fn tile_bytes(rows: usize, columns: usize) -> usize {
    rows * columns.next_multiple_of(64) * 2 + 1024
}

/// A kernel for one pass, and its geometry.
struct Pass {
    template: Template,
    constants: String,
    threads: usize,
    /// The blocks that fit on a multiprocessor, and the queries of each.
    resident: usize,
    rows: usize,
    shared_bytes: usize,
    mask_run: usize,
    /// Whether keys and values may be narrower than the query.
    widens: bool,
}

impl Pass {
    fn choose(job: &Job<'_>, call: &Attention, dtype: DType) -> Option<Self> {
        let [queries, _, depth, width] = call.sizes();
        let bound = bound_on(depth.max(width)).filter(|_| call.fits_32_bits())?;
        let has_tensor_cores =
            call.rounds_weights(job, dtype) && job.device.capability >= 80 && call.scale > 0.0;
        let pass = match queries {
            1 => Self::few(bound, 1),
            _ if has_tensor_cores => Self::half(job, call, bound),
            _ if call.is_short || queries <= SHORT[0] => Self::few(bound, 4),
            _ if dtype == DType::F32 && bound <= 128 => Self::single(bound),
            _ => return None,
        };
        (pass.shared_bytes <= job.device.shared_limit).then_some(pass)
    }

    fn few(bound: usize, rows: usize) -> Self {
        Self {
            template: template!("attention_few", "attention_scores", "attention"),
            constants: format!("D = {}, R = {rows}", bound.next_power_of_two()),
            threads: 128,
            resident: if rows == 1 { 4 } else { 2 },
            rows,
            shared_bytes: 0,
            mask_run: 1,
            widens: true,
        }
    }

    fn half(job: &Job<'_>, call: &Attention, bound: usize) -> Self {
        let [queries, ..] = call.sizes();
        let is_roomy = job.device.shared_limit >= 200 << 10;
        let (threads, keys, resident) = match bound {
            256 if is_roomy && queries > 64 => (256, 64, 1),
            256 if job.device.capability == 90 => (128, 32, 1),
            256 => (128, 16, 1),
            96.. if is_roomy && queries > 64 && call.mask.is_none() => (256, 128, 1),
            96.. => (128, 64, 2),
            _ if queries > 64 && call.mask.is_none() => (256, 64, 2),
            _ => (128, 64, 3),
        };
        Self {
            template: template!(
                "attention_half",
                "matrix",
                "warpgroup",
                "tiles",
                "attention_scores",
                "attention",
                "attention_rows"
            ),
            constants: format!("D = {bound}, KEYS = {keys}"),
            threads,
            resident,
            rows: threads / 2,
            shared_bytes: tile_bytes(threads / 2 + 4 * keys, bound),
            mask_run: 2,
            widens: false,
        }
    }

    fn single(bound: usize) -> Self {
        const KEYS: usize = 32;
        let (threads, each, resident) = match bound {
            32 => (128, 8, 2),
            64 => (64, 8, 4),
            _ => (128, 4, 2),
        };
        let rows = threads / 8 * each;
        Self {
            template: template!(
                "attention_single",
                "matrix",
                "attention_scores",
                "attention",
                "attention_rows"
            ),
            constants: format!("D = {bound}, KEYS = {KEYS}, R = {each}"),
            threads,
            resident,
            rows,
            shared_bytes: 4 * ((rows + KEYS) * (bound + 4) + KEYS * (bound + rows + 8)),
            mask_run: 1,
            widens: false,
        }
    }

    /// `out` has whole vectors. The keys are split if the blocks would not fill the device.
    fn run(&self, job: &Job<'_>, call: &Attention, out: &Tensor) -> Result<()> {
        let ([queries, keys, ..], width) = (call.sizes(), out.sides()[1]);
        let (heads, types) = (call.heads(), call.types());
        let blocks = heads * queries.div_ceil(self.rows);
        let wanted = (job.device.processors * self.resident / blocks).min(keys / 2 / SPLIT_KEYS);
        let chunk = keys.div_ceil(wanted.max(1)).max(1).next_multiple_of(SPLIT_KEYS);
        let splits = keys.div_ceil(chunk).max(1);
        let parts = match splits {
            1 => out.clone(),
            _ => job.temporary(summed(out.dtype), &[heads, queries, splits, width + 2])?,
        };
        let Self { template, ref constants, threads, resident, shared_bytes, .. } = *self;
        job.launch_grid(
            template,
            format_args!("#define RESIDENT {resident}\n{types} constexpr int {constants};"),
            Grid { blocks: blocks * splits, threads, shared_bytes },
            call.arguments(out, &parts, [splits, chunk]),
        )?;
        if splits == 1 {
            return Ok(());
        }
        job.launch(
            template!("attention_merge", "attention_scores", "attention"),
            format_args!("{}", Attention { mask: None, ..call.clone() }.types()),
            heads * queries * width.next_multiple_of(WARP),
            call.arguments(out, &parts, [splits, chunk]),
        )
    }
}

/// The inputs are the query, the key, the value and perhaps a mask.
pub fn run(job: &Job<'_>, args: AttentionArgs, inputs: &[Tensor], out: &Tensor) -> Result<()> {
    if out.length() == 0 {
        return Ok(());
    }
    let (dtype, width) = (out.dtype, inputs[2].sides()[1]);
    let out = if args.joins_heads { split_heads(out, width) } else { out.clone() };
    let call = Attention::of(args, inputs, &batch(&out).shape)?;
    let (call, out) = call.grouped(&out).unwrap_or((call, out));
    let Some(pass) = Pass::choose(job, &call, dtype) else {
        let factors = if call.rounds_weights(job, dtype) { dtype } else { summed(dtype) };
        return attention_blocks::forward(job, &call.aligned(job, factors, 1)?, &out);
    };
    // A cache of 16-bit floats is widened in registers, since a copy would cost more than the pass.
    let is_cached = |x: &Tensor| x.dtype == call.key.dtype && is_half(x.dtype) && has_runs(x, 8);
    let widens =
        pass.widens && dtype == DType::F32 && is_cached(&call.key) && is_cached(&call.value);
    let call = call.aligned_beside(
        job,
        [dtype, if widens { call.key.dtype } else { dtype }],
        pass.mask_run,
    )?;
    with_whole_vectors(job, &out, |out| pass.run(job, &call, out))
}

/// Has `work` write `out`, or if its rows are not whole vectors, a wider temporary in its place.
pub fn with_whole_vectors(
    job: &Job<'_>,
    out: &Tensor,
    work: impl FnOnce(&Tensor) -> Result<()>,
) -> Result<()> {
    let lanes = lanes_of(out.dtype);
    if has_runs(out, lanes) {
        return work(out);
    }
    let narrow = pitched(job, out.dtype, &out.layout.shape, lanes)?;
    let (mut wide, last) = (narrow.clone(), out.layout.rank() - 1);
    wide.layout.shape[last] = out.layout.shape[last].next_multiple_of(lanes);
    work(&wide)?;
    map::copy(job, &narrow, out)
}

/// `[..., l, heads × width]` as `[..., heads, l, width]`.
fn split_heads(out: &Tensor, width: usize) -> Tensor {
    let last = out.layout.rank() - 1;
    heads_first(&split(out, last, [out.layout.shape[last] / width, width]))
}

/// `[..., l, heads, width]` as `[..., heads, l, width]`.
pub fn heads_first(tensor: &Tensor) -> Tensor {
    let mut axes: SmallVec<[_; 8]> = (0..tensor.layout.rank()).collect();
    axes.swap(tensor.layout.rank() - 3, tensor.layout.rank() - 2);
    permuted(tensor, &axes)
}
