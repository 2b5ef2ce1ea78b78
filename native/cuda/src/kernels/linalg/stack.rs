//! Stacks of matrices with one stride between them.

use tandem_base::{DType, Layout, Order, Result, Scalar};

use super::Task;
use super::groups::Groups;
use crate::kernels::job::{Arguments, Job, WARP};
use crate::kernels::map;
use crate::kernels::product::Product;
use crate::kernels::tensor::{Tensor, stored};

/// As `Stack` in `stack.cu`.
#[derive(Clone)]
pub struct Stack {
    /// Of rank 3.
    pub tensor: Tensor,
    /// If it has them, each matrix is read as a multiple of the power of two of its largest
    /// magnitude, and is written as one.
    largest: Option<Tensor>,
    /// Whether it has the halves below and above the diagonal. One that it lacks reads as zeros.
    halves: [bool; 2],
}

/// Stands for an operand that a kernel can do without.
pub fn absent() -> Tensor {
    Tensor::number(Scalar::Int(0))
}

impl Stack {
    fn of(tensor: Tensor) -> Self {
        Self { tensor, largest: None, halves: [true; 2] }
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
        Self { halves: [false; 2], ..Self::of(Tensor::number(Scalar::Int(1)).with(layout)) }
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

    pub fn transposed(&self) -> Self {
        let [below, above] = self.halves;
        Self { tensor: self.tensor.transposed(), halves: [above, below], ..self.clone() }
    }

    pub fn lower(&self) -> Self {
        Self { halves: [self.halves[0], false], ..self.clone() }
    }

    pub fn upper(&self) -> Self {
        Self { halves: [false, self.halves[1]], ..self.clone() }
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
            let (strides, [below, above]) = (&stack.tensor.layout.strides, stack.halves);
            arguments
                .operands([&stack.tensor, stack.largest.as_ref().unwrap_or(&absent())])
                .words([0, 1, 2].map(|axis| strides[axis] as usize))
                .words([usize::from(below) + 2 * usize::from(above)])
        })
    }
}

impl Task<'_> {
    /// A new stack, dense by columns, with unspecified contents.
    pub fn columns(self, [m, n]: [usize; 2]) -> Result<Stack> {
        Ok(Stack::of(self.job.temporary(self.dtype, &[self.count, n, m])?).transposed())
    }

    /// A copy that is dense by columns.
    pub fn copied(self, stack: &Stack) -> Result<Stack> {
        let copy = self.columns(stack.sizes())?;
        self.transfer(stack, &copy).map(|()| copy)
    }

    pub fn transfer(self, from: &Stack, to: &Stack) -> Result<()> {
        if from.largest.is_none() && to.largest.is_none() && from.halves == [true; 2] {
            return map::copy(self.job, &from.tensor, &to.tensor);
        }
        let strides = &to.tensor.layout.strides;
        if strides[1] < strides[2] {
            return self.transfer(&from.transposed(), &to.transposed());
        }
        let ([m, n], length) = (to.sizes(), to.tensor.length());
        self.job.launch(
            kernel!("transfer"),
            format_args!("typedef {} T;", stored(self.dtype)),
            length,
            Arguments::default().stacks([from, to]).words([length, m, n]),
        )
    }

    /// The product of two stacks that have no units and lack no half.
    pub fn product(self, a: &Stack, b: &Stack) -> Result<Stack> {
        let out = self.columns([b.sizes()[1], a.sizes()[0]])?.transposed();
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
