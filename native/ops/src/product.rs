//! Matrix products, and the searches and layers that are built on them.

use tandem_base::{DType, Result, Shape, ensure, error, shape};

use crate::{Kernel, Op, Operand, Output, Outputs, Request, Writes};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Product {
    /// NumPy's `matmul`.
    Mmul,
    /// Input, weight, and perhaps a bias.
    Linear,
    /// Query, key, value, and perhaps a mask. The arguments are an [`Attending`].
    Attention,
    /// Input, weight, and perhaps a bias. The integers are a [`Window`].
    Conv2d,
    /// Corpus and queries. The integers are a [`Metric`] and k.
    Search,
    /// Two matrices. The integer is a [`Metric`].
    Pairwise,
}

pub(crate) fn rows() -> Vec<Op> {
    use Product::*;
    [
        ("mmul", 2..=2, Mmul),
        ("linear", 2..=3, Linear),
        ("attention", 3..=4, Attention),
        ("conv2d", 2..=3, Conv2d),
        ("search", 2..=2, Search),
        ("pairwise", 2..=2, Pairwise),
    ]
    .map(|(name, inputs, op)| Op {
        name,
        inputs,
        writes: Writes::Dense,
        kernel: Kernel::Product(op),
    })
    .into()
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Metric {
    Dot,
    Cosine,
    Euclidean,
}

impl Metric {
    pub fn of(request: &Request<'_>) -> Result<Self> {
        let code = request.int(0, "metric")?;
        ([Self::Dot, Self::Cosine, Self::Euclidean].get(code as usize).copied()).ok_or_else(|| {
            error!(Argument, "metric {code} is not 0 (dot), 1 (cosine) or 2 (Euclidean)")
        })
    }
}

/// How a convolution's kernel moves. Pairs are for the height and the width.
pub struct Window {
    pub stride: [usize; 2],
    pub padding: [usize; 2],
    pub dilation: [usize; 2],
    pub groups: usize,
}

impl Window {
    pub fn of(request: &Request<'_>) -> Result<Self> {
        let one = |index: usize, name: &str, least: i64| {
            let (value, most) = (request.int(index, name)?, i64::from(i32::MAX));
            ensure!(
                (least..=most).contains(&value),
                Argument,
                "{name} {value} is not from {least} to {most}"
            );
            Ok(value as usize)
        };
        let pair = |index, name, least| -> Result<_> {
            Ok([one(index, name, least)?, one(index + 1, name, least)?])
        };
        Ok(Self {
            stride: pair(0, "stride", 1)?,
            padding: pair(2, "padding", 0)?,
            dilation: pair(4, "dilation", 1)?,
            groups: one(6, "groups", 1)?,
        })
    }
}

impl Product {
    #[inline]
    pub(crate) fn plan(self, request: &Request<'_>) -> Result<Outputs> {
        let inputs = request.inputs;
        let output = match self {
            Self::Mmul => mmul(&inputs[0], &inputs[1])?,
            Self::Linear => linear(inputs)?,
            Self::Attention => attention(request)?,
            Self::Conv2d => conv2d(request)?,
            Self::Search => return search(request),
            Self::Pairwise => scores(request, &inputs[1], &inputs[0])?,
        };
        Ok(Outputs::from_iter([output]))
    }
}

fn promoted(inputs: &[Operand]) -> DType {
    inputs.iter().fold(inputs[0].dtype, |dtype, input| dtype.promote(input.dtype))
}

fn promoted_float(inputs: &[Operand]) -> Result<DType> {
    let dtype = promoted(inputs);
    ensure!(dtype.is_float(), DType, "needs a floating-point operand");
    Ok(dtype)
}

/// The leading axes of a stack of matrices.
fn batch(operand: &Operand) -> &[usize] {
    &operand.shape()[..operand.rank().saturating_sub(2)]
}

#[inline]
fn mmul(a: &Operand, b: &Operand) -> Result<Output> {
    let (rows, depth) = match *a.shape() {
        [.., rows, depth] => (Some(rows), depth),
        [depth] => (None, depth),
        [] => return Err(error!(Shape, "the left operand has rank 0; use mul to scale")),
    };
    let (terms, columns) = match *b.shape() {
        [.., terms, columns] => (terms, Some(columns)),
        [terms] => (terms, None),
        [] => return Err(error!(Shape, "the right operand has rank 0; use mul to scale")),
    };
    ensure!(depth == terms, Shape, "the inner sizes {depth} and {terms} differ");
    let mut output = Output::new(a.dtype.promote(b.dtype), &[]);
    if a.rank() > 2 || b.rank() > 2 {
        output.shape = shape::broadcast(batch(a), batch(b))?;
    }
    rows.into_iter().chain(columns).for_each(|size| output.shape.push(size));
    Ok(output)
}

fn check_bias(bias: Option<&Operand>, length: usize) -> Result<()> {
    ensure!(
        bias.is_none_or(|bias| bias.shape() == [length]),
        Shape,
        "the bias needs shape [{length}]"
    );
    Ok(())
}

fn linear(inputs: &[Operand]) -> Result<Output> {
    let ([leading @ .., features], &[outputs, expected]) = (inputs[0].shape(), inputs[1].shape())
    else {
        return Err(error!(Shape, "needs an input [..., in] and a weight [out, in]"));
    };
    ensure!(
        *features == expected,
        Shape,
        "the input has {features} features, but the weight takes {expected}"
    );
    check_bias(inputs.get(2), outputs)?;
    let mut output = Output::new(promoted(inputs), leading);
    output.shape.push(outputs);
    Ok(output)
}

/// The arguments of attention: one or two integers, and perhaps a float.
pub struct Attending {
    pub causal: bool,
    /// Whether the result is `[..., l, heads × v]` in place of `[..., heads, l, v]`.
    pub joins_heads: bool,
    pub scale: f64,
}

impl Attending {
    pub fn of(request: &Request<'_>) -> Result<Self> {
        let depth = request.inputs[0].shape().last().map_or(1, |&depth| depth.max(1)) as f64;
        Ok(Self {
            causal: request.int(0, "causal")? != 0,
            joins_heads: request.ints.get(1).is_some_and(|&flag| flag != 0),
            scale: request.floats.first().copied().unwrap_or(depth.sqrt().recip()),
        })
    }
}

fn attention(request: &Request<'_>) -> Result<Output> {
    let (operands, mask) = (&request.inputs[..3], request.inputs.get(3));
    let [&[.., queries, depth], &[.., keys, key_depth], &[.., values, width]] =
        [0, 1, 2].map(|i| operands[i].shape())
    else {
        return Err(error!(Shape, "the query, key and value each need at least rank 2"));
    };
    ensure!(depth == key_depth, Shape, "queries have {depth} features, but keys have {key_depth}");
    ensure!(keys == values, Shape, "there are {keys} keys, but {values} values");
    let mut shape =
        operands.iter().try_fold(Shape::new(), |all, each| shape::broadcast(&all, batch(each)))?;
    if let Some(mask) = mask {
        ensure!(!mask.dtype.is_integer(), DType, "a mask is bool, or a float to add to the scores");
        let scores = [&shape[..], &[queries, keys]].concat();
        mask.layout.broadcast_to(&scores).map_err(|error| error.within("the mask"))?;
    }
    let mut features = width;
    if Attending::of(request)?.joins_heads {
        let heads =
            shape.pop().ok_or_else(|| error!(Shape, "there is no axis of heads to join"))?;
        features = shape::length(&[heads, width])?;
    }
    shape.extend([queries, features]);
    Ok(Output::new(promoted_float(operands)?, &shape))
}

fn conv2d(request: &Request<'_>) -> Result<Output> {
    let (inputs, window) = (request.inputs, Window::of(request)?);
    let (&[images, channels, height, width], &[filters, each, tall, wide]) =
        (inputs[0].shape(), inputs[1].shape())
    else {
        return Err(error!(
            Shape,
            "needs an input [N, C, H, W] and a weight [filters, C / groups, h, w]"
        ));
    };
    let groups = window.groups;
    ensure!(
        each.checked_mul(groups) == Some(channels),
        Shape,
        "the input has {channels} channels, but the weight takes {groups} × {each}"
    );
    ensure!(filters % groups == 0, Shape, "{filters} filters do not divide into {groups} groups");
    check_bias(inputs.get(2), filters)?;
    let positions = |axis: usize, size: usize, taps: usize| {
        ensure!(taps > 0, Shape, "the kernel is empty");
        let padded = size + 2 * window.padding[axis];
        let span = (taps - 1).saturating_mul(window.dilation[axis]).saturating_add(1);
        ensure!(
            span <= padded,
            Shape,
            "the kernel spans {span}, but the padded input only {padded}"
        );
        Ok::<_, tandem_base::Error>((padded - span) / window.stride[axis] + 1)
    };
    let shape = [images, filters, positions(0, height, tall)?, positions(1, width, wide)?];
    Ok(Output::new(promoted_float(inputs)?, &shape))
}

/// The score of each query with each row of the corpus.
fn scores(request: &Request<'_>, corpus: &Operand, queries: &Operand) -> Result<Output> {
    Metric::of(request)?;
    let (&[rows, depth], [leading @ .., length]) = (corpus.shape(), queries.shape()) else {
        return Err(error!(Shape, "{corpus} is not a matrix, or {queries} has no vector"));
    };
    ensure!(leading.len() <= 1, Shape, "{queries} is neither a vector nor a matrix");
    ensure!(depth == *length, Shape, "vectors of lengths {depth} and {length} cannot be compared");
    let mut output = Output::new(promoted(request.inputs).promote(DType::F32), leading);
    output.shape.push(rows);
    Ok(output)
}

fn search(request: &Request<'_>) -> Result<Outputs> {
    let mut values = scores(request, &request.inputs[0], &request.inputs[1])?;
    let (k, rows) = (request.int(1, "k")?, request.inputs[0].shape()[0]);
    ensure!((0..=rows as i64).contains(&k), Argument, "k is {k}, but the corpus has {rows} rows");
    values.shape.pop();
    values.shape.push(k as usize);
    let indices = Output::new(DType::I64, &values.shape);
    Ok([values, indices].into())
}
