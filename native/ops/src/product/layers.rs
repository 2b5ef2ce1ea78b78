//! The rules of linear, attention and convolution layers.

use tandem_base::{DType, Result, Shape, ensure, error, shape};

use super::{Args, batch, promoted};
use crate::{Operand, Output, Request};

/// How a convolution's kernel moves. Pairs are for the height and the width.
#[derive(Clone, Copy)]
pub struct Window {
    pub stride: [usize; 2],
    pub padding: [usize; 2],
    pub dilation: [usize; 2],
    pub groups: usize,
}

impl Window {
    pub(super) fn of(request: &Request<'_>) -> Result<Self> {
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

pub(super) fn promoted_float(inputs: &[Operand]) -> Result<DType> {
    let dtype = promoted(inputs);
    ensure!(dtype.is_float(), DType, "needs a floating-point operand");
    Ok(dtype)
}

fn check_bias(bias: Option<&Operand>, length: usize) -> Result<()> {
    ensure!(
        bias.is_none_or(|bias| bias.shape() == [length]),
        Shape,
        "the bias needs shape [{length}]"
    );
    Ok(())
}

pub(super) fn linear(inputs: &[Operand]) -> Result<Output> {
    Ok(Output::new(promoted(inputs), &linear_shape(inputs, inputs[1].shape())?))
}

/// The result's shape, for a weight with that many elements.
pub(crate) fn linear_shape(inputs: &[Operand], weight: &[usize]) -> Result<Shape> {
    let ([leading @ .., features], &[outputs, expected]) = (inputs[0].shape(), weight) else {
        return Err(error!(Shape, "needs an input [..., in] and a weight [out, in]"));
    };
    ensure!(
        *features == expected,
        Shape,
        "the input has {features} features, but the weight takes {expected}"
    );
    check_bias(inputs.get(2), outputs)?;
    let mut shape = Shape::from_slice(leading);
    shape.push(outputs);
    Ok(shape)
}

/// The arguments of attention: one or two integers, and perhaps a float.
#[derive(Clone, Copy)]
pub struct AttentionArgs {
    /// If attention is causal, query `i` sees the keys up to `i` plus this.
    pub diagonal: Option<isize>,
    /// Whether the result is `[..., l, heads × v]` in place of `[..., heads, l, v]`.
    pub joins_heads: bool,
    pub scale: f64,
}

impl AttentionArgs {
    pub(super) fn of(request: &Request<'_>) -> Result<Self> {
        let depth = request.inputs[0].shape().last().map_or(1, |&depth| depth.max(1)) as f64;
        Ok(Self {
            diagonal: diagonal(request)?,
            joins_heads: request.ints.get(1).is_some_and(|&flag| flag != 0),
            scale: request.floats.first().copied().unwrap_or(depth.sqrt().recip()),
        })
    }
}

argument_enum! {
    /// The first integer of attention.
    pub enum Causal as "causal" {
        No = 0,
        /// There must be as many queries as keys.
        Square = 1,
        /// The first query is aligned with the first key.
        Start = 2,
        /// The last query is aligned with the last key.
        End = 3,
    }
}

fn diagonal(request: &Request<'_>) -> Result<Option<isize>> {
    let length = |input: &Operand| input.shape().iter().nth_back(1).map_or(0, |&size| size);
    let (queries, keys) = (length(&request.inputs[0]), length(&request.inputs[1]));
    match Causal::of(request, 0)? {
        Causal::No => Ok(None),
        Causal::Square if queries != keys => Err(error!(
            Shape,
            "a causal mask for {queries} queries and {keys} keys is ambiguous: in place of true, \
             pass Causal.END if the queries are the last positions, as with a cache of keys, or \
             Causal.START if they are the first"
        )),
        Causal::Square | Causal::Start => Ok(Some(0)),
        Causal::End => Ok(Some(keys as isize - queries as isize)),
    }
}

pub(super) fn attention(request: &Request<'_>) -> Result<(Output, Args)> {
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
    let (mut features, args) = (width, AttentionArgs::of(request)?);
    if args.joins_heads {
        let heads =
            shape.pop().ok_or_else(|| error!(Shape, "there is no axis of heads to join"))?;
        features = shape::length(&[heads, width])?;
    }
    shape.extend([queries, features]);
    Ok((Output::new(promoted_float(operands)?, &shape), Args::Attention(args)))
}

pub(super) fn conv2d(request: &Request<'_>) -> Result<(Output, Args)> {
    let (inputs, window) = (request.inputs, Window::of(request)?);
    let shape = conv2d_shape(inputs, window)?;
    Ok((Output::new(promoted_float(inputs)?, &shape), Args::Conv2d(window)))
}

pub(super) fn conv2d_shape(inputs: &[Operand], window: Window) -> Result<[usize; 4]> {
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
    Ok([images, filters, positions(0, height, tall)?, positions(1, width, wide)?])
}
