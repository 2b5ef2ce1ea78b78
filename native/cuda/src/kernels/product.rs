//! Matrix products, on cuBLASLt where it can take them.

use tandem_base::{DType, Layout, Result, Scalar};

use super::job::{Arguments, Job, WARP};
use super::map;
use super::replay::{Multiplication, WIDEST_PACK};
use super::stacks::{
    batch, clear, even, has_runs, is_half, lanes_of, merged, pitched, sides, sliced, step,
    stretched,
};
use super::tensor::{Tensor, stored, wrapping};
use crate::gemm::{Gemm, Matrices, allows_tf32};
use crate::launch::BLOCK;

/// The side of a block's tile, as in the template.
const TILE: usize = 64;
/// Up to this many terms, and elements in each result, a thread makes each sum. That is done before
/// a call of cuBLASLt has returned, and in a long stack its tiles would be almost empty.
const SMALL: [usize; 2] = [32, 256];

/// The fastest kernels for halves need rows that start at multiples of 16 bytes. From this many rows,
/// columns and terms on, that is worth a copy.
const ALIGNED_SIDE: usize = 256;

/// With this many terms a sum of bytes' products may overflow, and NVIDIA does not say that it wraps.
const MOST_BYTE_TERMS: usize = 1 << 17;

/// The most rows of the template that widens its weights.
const WIDENED_ROWS: usize = 4;

/// NumPy's `matmul`, into a dense output.
pub fn mmul(job: &Job<'_>, a: &Tensor, b: &Tensor, out: &Tensor) -> Result<()> {
    let (a, b, out) = as_matrices(a, b, out);
    if out.dtype.is_complex() {
        return super::complex_product::write(job, &a, &b, &out, allows_tf32());
    }
    Product::of(&a, &b).write(job, &out)
}

/// The inputs are the features, the weight and perhaps a bias.
pub fn linear(job: &Job<'_>, inputs: &[Tensor], out: &Tensor) -> Result<()> {
    let (a, b, out) = as_matrices(&inputs[0], &inputs[1].transposed(), out);
    let (weight, rows) = (&inputs[1], 0..a.layout.rank() - 1);
    let widens = out.dtype == DType::F32 && is_half(weight.dtype) && has_runs(weight, 8);
    match merged(&a, rows).filter(|x| widens && x.dtype == DType::F32 && has_runs(x, 4)) {
        Some(x) if (1..=WIDENED_ROWS).contains(&x.sides()[0]) => {
            widening(job, &x, weight, inputs.get(2), &out)
        }
        _ => Product { bias: inputs.get(2), ..Product::of(&a, &b) }.write(job, &out),
    }
}

/// A few float32 rows times 16-bit weights, which cuBLASLt could take only as a float32 copy.
fn widening(
    job: &Job<'_>,
    x: &Tensor,
    weight: &Tensor,
    bias: Option<&Tensor>,
    out: &Tensor,
) -> Result<()> {
    let ([columns, terms], none) = (weight.sides(), Tensor::number(Scalar::Int(0)));
    job.launch(
        template!("product_widening"),
        format_args!("typedef {} S;", stored(weight.dtype)),
        columns * WARP,
        (Arguments::default().operands([x, weight, bias.unwrap_or(&none), out]))
            .words([step(x, 0), step(weight, 0), bias.map_or(0, |bias| step(bias, 0))])
            .words([x.sides()[0], columns, terms]),
    )
}

/// The ReLU of [`linear`] or [`mmul`] in one call of cuBLASLt. If it gives false, `out` is spoilt.
pub fn rectified(job: &Job<'_>, is_linear: bool, inputs: &[Tensor], out: &Tensor) -> Result<bool> {
    if out.length() == 0 {
        return Ok(true);
    }
    let right = if is_linear { inputs[1].transposed() } else { inputs[1].clone() };
    let (a, b, out) = as_matrices(&inputs[0], &right, out);
    let product = Product { bias: inputs.get(2), rectifies: true, ..Product::of(&a, &b) };
    let stacks = Stacks::of(&a, &b, &out)?;
    Ok(stacks.suit_blas(job) && product.by_blas(job, &stacks)?)
}

/// The sum of the rows of each matrix, as a matrix of one row.
pub fn sum_of_rows(job: &Job<'_>, matrices: &Tensor) -> Result<Tensor> {
    let (mut shape, axis) = (matrices.layout.shape.clone(), matrices.layout.rank() - 2);
    let ones = ones(job, matrices.dtype, shape[axis])?;
    shape[axis] = 1;
    let sums = job.temporary(matrices.dtype, &shape)?;
    Product::exact(&ones, matrices).write(job, &sums).map(|()| sums)
}

/// A matrix of one row.
pub fn ones(job: &Job<'_>, dtype: DType, length: usize) -> Result<Tensor> {
    let ones = job.temporary(dtype, &[1, length])?;
    map::copy(job, &Tensor::number(Scalar::Int(1)), &ones).map(|()| ones)
}

/// Gives a vector, and the result, the axis that it lacks.
fn as_matrices(a: &Tensor, b: &Tensor, out: &Tensor) -> (Tensor, Tensor, Tensor) {
    let (mut a, mut b, mut out) = (a.clone(), b.clone(), out.clone());
    if b.layout.rank() == 1 {
        (b, out) = (b.expanded(1), out.expanded(out.layout.rank()));
    }
    if a.layout.rank() == 1 {
        (a, out) = (a.expanded(0), out.expanded(out.layout.rank() - 1));
    }
    (a, b, out)
}

/// `scale × a × b + bias` for stacks of matrices, which broadcast. A half is rounded once.
#[derive(Clone, Copy)]
pub struct Product<'t> {
    pub a: &'t Tensor,
    pub b: &'t Tensor,
    /// A vector with an element for each column.
    pub bias: Option<&'t Tensor>,
    /// Only floats have another than 1.
    pub scale: f64,
    /// Whether it is added to what the output holds.
    pub accumulates: bool,
    pub tf32: bool,
    /// Whether a ReLU follows. It is for [`rectified`] alone.
    pub rectifies: bool,
}

impl<'t> Product<'t> {
    /// It uses TF32 if the user allows that.
    pub fn of(a: &'t Tensor, b: &'t Tensor) -> Self {
        Self { tf32: allows_tf32(), ..Self::exact(a, b) }
    }

    pub fn exact(a: &'t Tensor, b: &'t Tensor) -> Self {
        Self { a, b, bias: None, scale: 1.0, accumulates: false, tf32: false, rectifies: false }
    }

    /// `out` has any layout, and is apart from the rest. Halves may have a float32 one.
    pub fn write(self, job: &Job<'_>, out: &Tensor) -> Result<()> {
        if out.length() == 0 {
            return Ok(());
        }
        let stacks = Stacks::of(self.a, self.b, out)?;
        if stacks.suit_blas(job) && self.by_blas(job, &stacks)? {
            return Ok(());
        }
        if self.bias.is_none() && !self.accumulates && stacks.multiply_bytes(job)? {
            return Ok(());
        }
        self.by_kernel(job, &stacks, stacks.are_small())
    }

    fn by_kernel(self, job: &Job<'_>, stacks: &Stacks, is_small: bool) -> Result<()> {
        let ([count, rows, columns, terms], dtype) = (stacks.sizes(), stacks.out.dtype);
        let mut arguments = Arguments::new(&[&stacks.starts()]);
        for matrices in [&stacks.a, &stacks.b.transposed(), &stacks.out] {
            let steps = sides(matrices).map(|(_, stride)| stride.cast_unsigned());
            arguments = arguments.operands([matrices]).words(steps);
        }
        let none = Tensor::number(Scalar::Int(0));
        let bias_step = self.bias.map_or(0, |bias| bias.layout.strides[0].cast_unsigned());
        let arguments = (arguments.operands([self.bias.unwrap_or(&none)]))
            .words([bias_step, rows, columns, terms])
            .words([self.bias.is_some(), self.accumulates].map(usize::from))
            .float(self.scale);
        // A count of true pairs must not wrap around to zero.
        let is_narrow = dtype.is_integer() && dtype.size() <= 4;
        let sum = if is_narrow { "u32" } else { wrapping(dtype) };
        let (template, threads) = if is_small {
            (template!("product_dots", "product"), stacks.out.length())
        } else {
            let tiles = count * rows.div_ceil(TILE) * columns.div_ceil(TILE);
            (template!("product_tiles", "product"), tiles * BLOCK)
        };
        job.launch(template, format_args!("typedef {sum} A;"), threads, arguments)
    }

    /// Gives false if cuBLASLt is missing, or has no kernel for it.
    fn by_blas(self, job: &Job<'_>, stacks: &Stacks) -> Result<bool> {
        let Stacks { a, b, out } = stacks;
        let keeps = a.dtype == b.dtype && is_half(a.dtype) && out.dtype == DType::F32;
        let dtype = if keeps { a.dtype } else { out.dtype };
        if (dtype == DType::BF16 && job.device.capability < 80) || !job.has_blas() {
            return Ok(false);
        }
        let is_large = stacks.sizes()[1..].iter().all(|&size| size >= ALIGNED_SIDE);
        let run = if is_half(dtype) && is_large { lanes_of(dtype) } else { 1 };
        if layout_of(out).is_none_or(|matrices| matrices.transposed || !is_aligned(matrices, run)) {
            let dense = pitched(job, out.dtype, &out.layout.shape, run)?;
            if self.accumulates {
                map::copy(job, out, &dense)?;
            }
            let stacks = Stacks::of(a, b, &dense)?;
            let done = layout_of(&stacks.out).is_some() && self.by_blas(job, &stacks)?;
            return if done { map::copy(job, &dense, out).map(|()| true) } else { Ok(false) };
        }
        let (a, b) = (suited(job, a, dtype, run)?, suited(job, b, dtype, run)?);
        let bias = match self.bias {
            Some(bias)
                if bias.dtype != out.dtype
                    || bias.layout.strides[0] != 1
                    || !bias.is_aligned_to(WIDEST_PACK) =>
            {
                Some(map::dense(job, bias, out.dtype)?)
            }
            other => other.cloned(),
        };
        let Stacks { a, b, out } = Stacks::of(&a, &b, out)?;
        let Some(plain) = Gemm::of([&a, &b, &out]) else { return Ok(false) };
        let gemm = Gemm {
            has_bias: bias.is_some(),
            accumulates: self.accumulates,
            rectifies: self.rectifies,
            tf32: self.tf32 && dtype == DType::F32,
            ..plain
        };
        job.gemm(&gemm, self.scale, [&a, &b, &out], bias.as_ref())
    }
}

impl Job<'_> {
    /// A run without it is not kept, since the next may have it.
    fn has_blas(&self) -> bool {
        let has = self.device.light_handle().is_ok();
        self.recorder.iter().filter(|_| !has).for_each(|recorder| recorder.give_up());
        has
    }

    /// `gemm` describes the tensors. It gives false if cuBLASLt has no kernel for it.
    fn gemm(
        &self,
        gemm: &Gemm,
        scale: f64,
        [a, b, out]: [&Tensor; 3],
        bias: Option<&Tensor>,
    ) -> Result<bool> {
        let Some(plan) = self.device.plan(gemm)? else { return Ok(false) };
        let workspace = match plan.workspace() {
            0 => None,
            bytes => Some(self.temporary(DType::U8, &[bytes])?),
        };
        let tensors = [Some(a), Some(b), Some(out), bias, workspace.as_ref()];
        let addresses = tensors.map(|tensor| tensor.map_or(0, |x| x.operand()[0] as usize));
        // SAFETY: the plan is of these tensors' layouts, and the output is apart.
        let ran = unsafe {
            plan.keeps_nans(self.device, addresses)? && plan.run(self.device, scale, addresses)?
        };
        if let Some(recorder) = self.recorder.as_ref().filter(|_| ran) {
            let slots = tensors.map(|tensor| tensor.and_then(Tensor::origin));
            recorder.multiply(Multiplication { plan, scale, addresses, slots });
        }
        Ok(ran)
    }
}

/// The factors and the result, with the same leading axes.
struct Stacks {
    a: Tensor,
    b: Tensor,
    out: Tensor,
}

impl Stacks {
    /// A stack that is multiplied by one matrix becomes one tall matrix, if its strides allow.
    fn of(a: &Tensor, b: &Tensor, out: &Tensor) -> Result<Self> {
        let leading = out.layout.rank() - 2;
        let stack = &out.layout.shape[..leading];
        let (a, b) = (stretched(a, stack, a.sides())?, stretched(b, stack, b.sides())?);
        if leading > 0
            && b.layout.axes().take(leading).all(|(size, step)| size == 1 || step == 0)
            && let (Some(a), Some(out)) = (merged(&a, 0..leading + 1), merged(out, 0..leading + 1))
        {
            return Ok(Self { a, b: b.with(b.layout.select(leading..leading + 2)), out });
        }
        Ok(Self { a, b, out: out.clone() })
    }

    /// How many products, then rows, columns and terms.
    fn sizes(&self) -> [usize; 4] {
        Self::sizes_of(&self.a, &self.out)
    }

    fn are_small(&self) -> bool {
        let [_, rows, columns, terms] = self.sizes();
        terms <= SMALL[0] && rows * columns <= SMALL[1]
    }

    fn suit_blas(&self, job: &Job<'_>) -> bool {
        job.context.helpers && self.out.dtype.is_float() && self.sizes()[3] > 0 && !self.are_small()
    }

    fn sizes_of(a: &Tensor, out: &Tensor) -> [usize; 4] {
        let [rows, columns] = out.sides();
        [out.length() / rows / columns, rows, columns, a.sides()[1]]
    }

    /// Has cuBLASLt multiply int8 into int32, or gives false. Its tensor cores want both factors
    /// with their terms adjacent, and aligned sizes.
    fn multiply_bytes(&self, job: &Job<'_>) -> Result<bool> {
        let [_, rows, columns, terms] = self.sizes();
        let suits = [self.a.dtype, self.b.dtype, self.out.dtype]
            == [DType::I8, DType::I8, DType::I32]
            && (1..MOST_BYTE_TERMS).contains(&terms)
            && rows > 1;
        if !suits || self.are_small() || !job.context.helpers || !job.has_blas() {
            return Ok(false);
        }
        let (wide, deep) = (columns.next_multiple_of(4), terms.next_multiple_of(WIDEST_PACK));
        let (a, b) =
            (padded(job, &self.a, [rows, deep])?, padded(job, &self.b.transposed(), [wide, deep])?);
        let is_direct = has_runs(&self.out, 4);
        let shape = [&batch(&self.out).shape[..], &[rows, wide]].concat();
        let sums = if is_direct { self.out.clone() } else { job.temporary(DType::I32, &shape)? };
        let Self { a, b, out } = Self::of(&a, &b.transposed(), &sums)?;
        let Some(gemm) = Gemm::of([&a, &b, &out]) else { return Ok(false) };
        let ran = job.gemm(&gemm, 1.0, [&a, &b, &out], None)?;
        if ran && !is_direct {
            map::copy(job, &sliced(&sums, shape.len() - 1, &(0..columns)), &self.out)?;
        }
        Ok(ran)
    }

    /// Where each matrix starts.
    fn starts(&self) -> [Layout; 3] {
        let mut starts = [&self.a, &self.b, &self.out].map(batch);
        tandem_copy::coalesce(&mut starts);
        starts
    }
}

impl Gemm {
    /// The plain product of stacks with the same leading axes, if cuBLASLt can see them all.
    fn of([a, b, out]: [&Tensor; 3]) -> Option<Self> {
        let [n, r, c, t] = Stacks::sizes_of(a, out).map(|size| i32::try_from(size).ok());
        Some(Self {
            a: layout_of(a)?,
            b: layout_of(b)?,
            out: layout_of(out)?,
            sizes: [n?, r?, c?, t?],
            has_bias: false,
            accumulates: false,
            rectifies: false,
            tf32: false,
        })
    }
}

/// `factor` if it has these sides and aligned rows, or else such a copy that is filled up with zeros.
fn padded(job: &Job<'_>, factor: &Tensor, sides: [usize; 2]) -> Result<Tensor> {
    if factor.sides() == sides && has_runs(factor, WIDEST_PACK) && layout_of(factor).is_some() {
        return Ok(factor.clone());
    }
    let ([rows, columns], last) = (factor.sides(), factor.layout.rank() - 1);
    let copy = job.temporary(factor.dtype, &[&batch(factor).shape[..], &sides].concat())?;
    if [rows, columns] != sides {
        clear(job, &copy)?;
    }
    map::copy(job, factor, &sliced(&sliced(&copy, last, &(0..columns)), last - 1, &(0..rows)))?;
    Ok(copy)
}

/// A stack as cuBLASLt sees it, if it can.
fn layout_of(stack: &Tensor) -> Option<Matrices> {
    let ([rows, columns], size) = (sides(stack), stack.dtype.size());
    let stride = |(lines, between): (usize, isize), (length, within): (usize, isize)| {
        let between = if lines == 1 { length as isize } else { between };
        let adjacent = (length == 1 || within == 1) && between >= length as isize;
        i32::try_from(between).ok().filter(|_| adjacent)
    };
    let by_rows = stride(rows, columns).map(|leading| (false, leading));
    let (transposed, leading) = by_rows.or_else(|| Some((true, stride(columns, rows)?)))?;
    let step = usize::try_from(even(&batch(stack))?.1).ok()?;
    let divides = |&bytes: &usize| {
        stack.is_aligned_to(bytes)
            && [step, leading as usize].iter().all(|step| (step * size).is_multiple_of(bytes))
    };
    let alignment = [16, 8, 4].into_iter().find(divides).unwrap_or(size) as u32;
    Some(Matrices { dtype: stack.dtype, transposed, leading, step: step as i64, alignment })
}

/// Whether rows start at multiples of `run` halves.
fn is_aligned(matrices: Matrices, run: usize) -> bool {
    matrices.alignment as usize >= 2 * run
}

/// `factor` if cuBLASLt can take it and it [is aligned](is_aligned), or else a copy.
/// One matrix that is repeated is copied once.
fn suited(job: &Job<'_>, factor: &Tensor, dtype: DType, run: usize) -> Result<Tensor> {
    if factor.dtype == dtype && layout_of(factor).is_some_and(|matrices| is_aligned(matrices, run))
    {
        return Ok(factor.clone());
    }
    let rank = factor.layout.rank();
    let distinct = match even(&batch(factor)) {
        Some((_, 0)) => factor.with(factor.layout.select(rank - 2..rank)),
        _ => factor.clone(),
    };
    let copy = pitched(job, dtype, &distinct.layout.shape, run)?;
    map::copy(job, &distinct, &copy).map(|()| copy)
}
