//! Stacks of matrices with one stride between them.

use tandem_base::{DType, Layout, Order, Result, Scalar};

use super::Task;
use super::groups::Groups;
use crate::kernels::job::{Arguments, Job, WARP};
use crate::kernels::product::Product;
use crate::kernels::tensor::{Tensor, stored};
use crate::kernels::{complex_product, map};

/// As `Stack` in `stack.cu`.
#[derive(Clone)]
pub struct Stack {
    /// Of rank 3.
    pub tensor: Tensor,
    /// If it has them, each matrix is read as a multiple of the power of two of its largest
    /// magnitude, and is written as one.
    largest: Option<Tensor>,
    form: Form,
}

/// How the elements of a matrix differ from what is stored.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Form {
    /// The halves below and above the diagonal that read as zeros.
    lacks: [bool; 2],
    is_conjugate: bool,
    has_unit_diagonal: bool,
    has_real_diagonal: bool,
}

impl Form {
    fn bits(self) -> usize {
        let Self { lacks: [below, above], is_conjugate, has_unit_diagonal, has_real_diagonal } =
            self;
        let flags = [!below, !above, is_conjugate, has_unit_diagonal, has_real_diagonal];
        flags.into_iter().enumerate().map(|(bit, is_set)| usize::from(is_set) << bit).sum()
    }
}

/// Stands for an operand that a kernel can do without.
pub fn absent() -> Tensor {
    Tensor::number(Scalar::Int(0))
}

impl Stack {
    fn of(tensor: Tensor) -> Self {
        Self { tensor, largest: None, form: Form::default() }
    }

    /// The matrices of `tensor`, broadcast to `batch`. They are copied unless evenly spaced.
    pub fn input(job: &Job<'_>, tensor: &Tensor, batch: &[usize]) -> Result<Self> {
        let (sizes, rank, count) = (tensor.sides(), batch.len(), batch.iter().product());
        let whole = tensor.layout.broadcast_to(&[batch, &sizes].concat())?;
        let mut starts = [whole.select(0..rank)];
        tandem_copy::coalesce(&mut starts);
        if starts[0].rank() > 1 {
            return Ok(Self::dense(
                &map::dense(job, &tensor.with(whole), tensor.dtype)?,
                count,
                sizes,
            ));
        }
        let mut layout = whole.select([rank, rank + 1]);
        layout.shape.insert(0, count);
        layout.strides.insert(0, starts[0].strides.first().copied().unwrap_or(0));
        Ok(Self::of(tensor.with(layout)))
    }

    /// The elements of a dense tensor, by rows.
    pub fn dense(tensor: &Tensor, count: usize, [m, n]: [usize; 2]) -> Self {
        let offset = tensor.layout.offset;
        Self::of(tensor.with(Layout { offset, ..Layout::dense(&[count, m, n], Order::C) }))
    }

    pub fn identity(count: usize, [m, n]: [usize; 2]) -> Self {
        let mut layout = Layout::dense(&[count, m, n], Order::C);
        layout.strides.fill(0);
        Self::of(Tensor::number(Scalar::Int(1)).with(layout)).lower().upper()
    }

    /// Stands for a stack that a kernel can do without.
    pub fn absent() -> Self {
        Self::identity(0, [0, 0])
    }

    pub fn count(&self) -> usize {
        self.tensor.layout.shape[0]
    }

    pub fn sizes(&self) -> [usize; 2] {
        self.tensor.sides()
    }

    fn is_plain(&self) -> bool {
        self.largest.is_none() && self.form == Form::default()
    }

    fn changed(&self, change: impl FnOnce(&mut Form)) -> Self {
        let mut changed = self.clone();
        change(&mut changed.form);
        changed
    }

    pub fn transposed(&self) -> Self {
        Self { tensor: self.tensor.transposed(), ..self.changed(|form| form.lacks.reverse()) }
    }

    pub fn adjoint(&self) -> Self {
        self.transposed().changed(|form| form.is_conjugate ^= self.tensor.dtype.is_complex())
    }

    pub fn lower(&self) -> Self {
        self.changed(|form| form.lacks[1] = true)
    }

    pub fn upper(&self) -> Self {
        self.changed(|form| form.lacks[0] = true)
    }

    /// The lower triangle, with only the real parts of its diagonal.
    pub fn hermitian(&self) -> Self {
        self.lower().changed(|form| form.has_real_diagonal = true)
    }

    pub fn with_unit_diagonal(&self, has_one: bool) -> Self {
        self.changed(|form| form.has_unit_diagonal = has_one)
    }

    /// With the last row first. It has both halves, and at least one row.
    pub fn upside_down(&self) -> Self {
        let mut turned = self.clone();
        turned.tensor.advance(1, self.sizes()[0] - 1);
        turned.tensor.layout.strides[1] = self.tensor.layout.strides[1].wrapping_neg();
        turned
    }

    /// The first rows and columns of each matrix.
    pub fn corner(&self, sizes: [usize; 2]) -> Self {
        let mut corner = self.clone();
        corner.tensor.layout.shape[1..].copy_from_slice(&sizes);
        corner
    }

    /// The diagonal of each square, as a column.
    pub fn diagonal(&self) -> Self {
        let mut diagonal = self.corner([self.sizes()[0], 1]);
        diagonal.tensor.layout.strides[1] += diagonal.tensor.layout.strides[2];
        diagonal
    }

    pub fn in_units_of(&self, other: &Self) -> Self {
        Self { largest: other.largest.clone(), ..self.clone() }
    }

    /// That of one matrix's first element.
    pub fn address(&self, index: usize) -> usize {
        let mut tensor = self.tensor.clone();
        tensor.advance(0, index);
        tensor.address()
    }
}

impl Arguments {
    pub(in crate::kernels::linalg) fn stacks<const N: usize>(self, stacks: [&Stack; N]) -> Self {
        stacks.into_iter().fold(self, |arguments, stack| {
            let strides = &stack.tensor.layout.strides;
            arguments
                .operands([&stack.tensor, stack.largest.as_ref().unwrap_or(&absent())])
                .words([0, 1, 2].map(|axis| strides[axis] as usize))
                .words([stack.form.bits()])
        })
    }
}

impl Task<'_> {
    /// A new stack, dense by columns, with unspecified contents.
    pub fn columns(self, [m, n]: [usize; 2]) -> Result<Stack> {
        Ok(Stack::of(self.job.temporary(self.dtype, &[self.count, n, m])?).transposed())
    }

    /// As [`Self::columns`], for `length` real numbers.
    pub fn real_column(self, length: usize) -> Result<Stack> {
        Self { dtype: self.dtype.part(), ..self }.columns([length, 1])
    }

    /// A copy that is dense by columns.
    pub fn copied(self, stack: &Stack) -> Result<Stack> {
        let copy = self.columns(stack.sizes())?;
        self.transfer(stack, &copy).map(|()| copy)
    }

    pub fn transfer(self, from: &Stack, to: &Stack) -> Result<()> {
        if from.is_plain() && to.is_plain() {
            return map::copy(self.job, &from.tensor, &to.tensor);
        }
        let strides = &to.tensor.layout.strides;
        if strides[1] < strides[2] {
            return self.transfer(&from.transposed(), &to.transposed());
        }
        let ([m, n], length) = (to.sizes(), to.tensor.length());
        let dtype =
            if to.tensor.dtype.is_complex() { self.dtype.complex() } else { self.dtype.part() };
        self.job.launch(
            kernel!("transfer"),
            format_args!("typedef {} T;", stored(dtype)),
            length,
            Arguments::default().stacks([from, to]).words([length, m, n]),
        )
    }

    /// The product of two stacks.
    pub fn product(self, a: &Stack, b: &Stack) -> Result<Stack> {
        let plain = |stack: &Stack| {
            let is_fit =
                stack.is_plain() && stack.tensor.dtype.is_complex() == self.dtype.is_complex();
            if is_fit { Ok(stack.clone()) } else { self.copied(stack) }
        };
        let (a, b) = (plain(a)?, plain(b)?);
        let out = self.columns([b.sizes()[1], a.sizes()[0]])?.transposed();
        if self.dtype.is_complex() {
            return complex_product::write(self.job, &a.tensor, &b.tensor, &out.tensor, false)
                .map(|()| out);
        }
        Product::exact(&a.tensor, &b.tensor).write(self.job, &out.tensor).map(|()| out)
    }

    /// The stack in units that bring each matrix's largest element near 1, so that no square
    /// overflows. It reports the matrices that are not finite.
    pub fn balanced(self, a: &Stack) -> Result<Stack> {
        const CHUNK: usize = 16 * WARP;
        let strides = &a.tensor.layout.strides;
        let is_by_columns = strides[1].unsigned_abs() < strides[2].unsigned_abs();
        let rows = if is_by_columns { a.transposed() } else { a.clone() };
        let ([m, n], largest) = (rows.sizes(), self.job.temporary(DType::F64, &[self.count])?);
        let chunk = CHUNK.max((m * n).div_ceil(self.job.device.width() / WARP));
        let chunks = (m * n).div_ceil(chunk).max(1);
        if chunks > 1 {
            map::copy(self.job, &Tensor::number(Scalar::Int(0)), &largest)?;
        }
        Groups::of_lines(self, self.count * chunks, (m * n).min(CHUNK)).launch(
            kernel!("largest", "group"),
            |arguments| {
                let arguments = arguments.stacks([&rows]).operands([&largest]).status(self);
                arguments.words([m * n, n, chunk, chunks])
            },
        )?;
        Ok(Stack { largest: Some(largest), ..a.clone() })
    }
}
