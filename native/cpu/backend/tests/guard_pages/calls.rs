//! Valid calls of each op, in which `n` is in turn each size that a kernel loops over.

use tandem_base::DType::{self, I64};
use tandem_ops::creation::Creation;
use tandem_ops::elementwise::Elementwise;
use tandem_ops::fusion::Fusion;
use tandem_ops::image::Image;
use tandem_ops::indexing::{Indexing, Picking};
use tandem_ops::linalg::Linalg;
use tandem_ops::lines::LineOp;
use tandem_ops::product::Product;
use tandem_ops::quantized::{Format, Quantized};
use tandem_ops::random::Random;
use tandem_ops::series::Series;
use tandem_ops::shaping::Shaping;
use tandem_ops::signal::{Signal, Spectrum};
use tandem_ops::sorting::Sorting;
use tandem_ops::{Kernel, Op};

#[derive(Clone, Copy, Debug)]
pub enum Values {
    /// From 1 to 7.
    Mixed,
    Ascending,
    /// The last position below this, and the first, by turns.
    Below(usize),
    /// Matrices with this many columns, which are positive definite if square.
    Diagonal(usize),
}

impl Values {
    /// The element at a position in C order.
    pub fn at(self, position: usize) -> usize {
        match self {
            Self::Mixed => 1 + position * 5 % 7,
            Self::Ascending => position,
            Self::Below(size) => size.saturating_sub(1) * ((position + 1) % 2),
            Self::Diagonal(columns) => usize::from(position.is_multiple_of(columns + 1)),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Input(pub DType, pub Vec<usize>, pub Values);

#[derive(Debug)]
pub struct Call {
    pub inputs: Vec<Input>,
    pub ints: Vec<i64>,
    pub floats: &'static [f64],
    /// For an op that updates its output.
    pub destination: Option<Input>,
    /// A second output to update, which is dense.
    pub state: Option<Input>,
}

/// An op need not accept `dtype`, or an `n` of 0.
pub fn calls(op: &Op, dtype: DType, n: usize) -> Vec<Call> {
    let of = |shape: &[usize], values| Input(dtype, shape.to_vec(), values);
    let x = |shape: &[usize]| of(shape, Values::Mixed);
    let index = |shape: &[usize], size| Input(I64, shape.to_vec(), Values::Below(size));
    let mask = Input(DType::Bool, vec![n], Values::Below(2));
    let call = |inputs: &[Input], ints: &[i64]| Call {
        inputs: inputs.to_vec(),
        ints: ints.to_vec(),
        floats: if matches!(op.kernel, Kernel::Reduction(_)) { &[0.25] } else { &[0.25, 0.75] },
        destination: None,
        state: None,
    };
    let (code, size, arity) = (i64::from(dtype.code()), n as i64, *op.inputs.start());
    // `n` as the length of the lines, and as their number.
    let along = |ints: &dyn Fn(i64) -> Vec<i64>| {
        vec![call(&[x(&[3, n])], &ints(1)), call(&[x(&[3, n])], &ints(0))]
    };
    let three_ways = |make: &dyn Fn(usize, usize, usize) -> Call| {
        vec![make(n, 5, 19), make(7, n, 3), make(9, 5, n), make(1, n, 9), make(n, 9, 1)]
    };
    let id = |name| tandem_ops::id_of(name).unwrap() as i64;
    match op.kernel {
        Kernel::Elementwise(Elementwise::Copy) => (DType::ALL.iter())
            .map(|to| call(&[x(&[n])], &[to.code().into()]))
            .chain([call(&[x(&[n, 19])], &[code, 1]), call(&[x(&[19, n])], &[code, 1])])
            .collect(),
        Kernel::Elementwise(Elementwise::Row(_)) => {
            let mut calls = vec![call(&vec![x(&[n]); arity], &[])];
            if arity > 1 {
                calls.push(call(&[x(&[2, n]), x(&[2, 1]), x(&[n])][..arity], &[]));
            }
            calls
        }
        Kernel::Fusion(Fusion::Product) => {
            let steps = [1, id("add"), 0, 1, id("relu"), 2];
            let mut calls = three_ways(&|m, k, n| {
                let ints = [&[id("linear"), 2, 0, 0][..], &steps].concat();
                call(&[x(&[16 * m, k]), x(&[n, k]), x(&[16 * m, n])], &ints)
            });
            let ints = [&[id("conv2d"), 2, 7][..], &[1; 7], &[1], &steps].concat();
            calls.push(call(&[x(&[1, 2, 9, n]), x(&[20, 2, 3, 3]), x(&[20, 1, n])], &ints));
            calls
        }
        Kernel::Fusion(member) => {
            let steps = [id("mul"), 0, 1, id("add"), 2, 0];
            let closings: &[&[i64]] = match member {
                Fusion::Map | Fusion::Product => &[&[]],
                Fusion::Reduce => &[&[id("sum"), 2, 0, 1], &[id("max"), 2, 0, 0]],
            };
            let fused =
                |closing: &&[i64]| call(&[x(&[3, n]), x(&[n])], &[&[1], *closing, &steps].concat());
            closings.iter().map(fused).collect()
        }
        Kernel::Creation(Creation::Full) => vec![call(&[x(&[])], &[code, size])],
        Kernel::Creation(Creation::Arange) => vec![call(&[x(&[]), x(&[])], &[code, size])],
        Kernel::Creation(Creation::Linspace) => vec![call(&[], &[code, size, 1])],
        Kernel::Creation(Creation::Eye) => vec![call(&[], &[code, 3, size, size - 3])],
        Kernel::Signal(Signal::Fourier(spectrum)) => {
            let mut calls = along(&|axis| vec![0, 1, if axis == 1 { size } else { 4 }, axis]);
            calls.push(call(&[x(&[3, n])], &[1, 0, size + 1, 0, 1]));
            calls.push(call(&[x(&[20, n])], &[0, 0, size, 0, 1]));
            if spectrum == Spectrum::HalfOut {
                calls.push(call(&[x(&[3, n]), x(&[n])], &[0, 0, size, 1]));
            }
            calls
        }
        Kernel::Signal(Signal::Upfirdn) => vec![
            call(&[x(&[2, 3 * n]), x(&[3])], &[1, 1, 0, 3 * size + 2]),
            call(&[x(&[3 * n]), x(&[2, 3 * n])], &[1, 1, 3 * size - 2, 3]),
            call(&[x(&[n]), x(&[n])], &[3, 2, -1, 2 * size + 1]),
        ],
        Kernel::Signal(Signal::Cascade) => vec![
            call(&[x(&[5, n]), x(&[2, 3]), x(&[2, 3]), x(&[2, 5, 2])], &[1]),
            call(&[x(&[5, n]), x(&[1, 2]), x(&[1, 4])], &[0]),
            call(&[x(&[5]), x(&[1, n]), x(&[1, 1])], &[0]),
        ],
        Kernel::Image(Image::Resize | Image::ResizeBackward) => (0..5)
            .flat_map(|mode| {
                [
                    call(&[x(&[3, n])], &[2, 9, mode]),
                    call(&[x(&[2, 9])], &[3, size, mode]),
                    // Rows enough for the vector transposes.
                    call(&[x(&[32, n])], &[33, size + 1, mode]),
                ]
            })
            .collect(),
        Kernel::Image(member) => [[2, 2, 0], [3, 1, 1], [3, 2, 1]]
            .map(|[taps, stride, padding]| {
                let ints = [taps, taps, stride, stride, padding, padding, 4, n].map(|i| i as i64);
                let pooled =
                    [4, n].map(|side| (side + 2 * padding).saturating_sub(taps) / stride + 1);
                match member {
                    Image::MaxPoolBackward => call(&[x(&pooled), x(&[4, n])], &ints),
                    Image::AvgPoolBackward => call(&[x(&pooled)], &ints),
                    _ => call(&[x(&[4, n])], &ints),
                }
            })
            .into(),
        Kernel::Indexing(Indexing::Gather(Picking::AlongAxis)) => {
            vec![call(&[x(&[2, n]), index(&[2, n], n)], &[1])]
        }
        Kernel::Indexing(Indexing::Gather(_)) => {
            vec![call(&[x(&[3, n]), index(&[3], 3)], &[0]), call(&[x(&[n]), index(&[n], n)], &[0])]
        }
        Kernel::Indexing(Indexing::Scatter { picking, .. }) => {
            let rows: &[usize] = if picking == Picking::AlongAxis { &[3, n] } else { &[3] };
            [([x(&[3, n]), index(rows, 2)], x(&[2, n])), ([x(&[n]), index(&[n], n)], x(&[n]))]
                .map(|(inputs, table)| Call { destination: Some(table), ..call(&inputs, &[0]) })
                .into()
        }
        Kernel::Indexing(Indexing::Repeat) => vec![
            call(&[x(&[3, n]), index(&[3], 3)], &[0, 4]),
            call(&[x(&[n]), index(&[n], 3)], &[0, 2 * n.div_ceil(2) as i64]),
        ],
        Kernel::Indexing(Indexing::OneHot) => {
            vec![call(&[index(&[n], 3)], &[code, 3]), call(&[index(&[3], n)], &[code, size])]
        }
        Kernel::Indexing(Indexing::Nonzero) => vec![call(&[x(&[n])], &[size])],
        Kernel::Indexing(Indexing::TakeMasked) => [x(&[n]), x(&[n, 3])]
            .map(|table| call(&[table, mask.clone()], &[n.div_ceil(2) as i64]))
            .into(),
        Kernel::Indexing(Indexing::FillMasked) => [x(&[n]), x(&[n, 3])]
            .map(|table| Call { destination: Some(table), ..call(&[x(&[]), mask.clone()], &[]) })
            .into(),
        // These copy to float64 or float32 first, and their time is cubic.
        Kernel::Linalg(_) if n > 67 || !matches!(dtype, DType::F32 | DType::F64 | DType::C128) => {
            Vec::new()
        }
        Kernel::Linalg(member) => {
            let matrix = |m, n| [of(&[m, n], Values::Diagonal(n)), x(&[m, 2])];
            let shapes = match member {
                Linalg::Qr | Linalg::Svd | Linalg::Svdvals | Linalg::Lstsq => vec![[n, 3], [3, n]],
                Linalg::Pinv | Linalg::MatrixRank | Linalg::Lu => vec![[n, 3], [3, n]],
                _ => vec![[n, n]],
            };
            shapes.into_iter().map(|[m, n]| call(&matrix(m, n)[..arity], &[0])).collect()
        }
        Kernel::Product(Product::Mmul) => {
            let mut calls = three_ways(&|m, k, n| call(&[x(&[m, k]), x(&[k, n])], &[]));
            if matches!(dtype, DType::F32 | DType::C128) && n <= 8 {
                // One row by long rows, and a narrow edge after whole tiles.
                for [m, k, n] in [[1, 18, 512 + n], [18, 200, 32 + n]] {
                    calls.push(call(&[x(&[m, k]), x(&[k, n])], &[]));
                }
            }
            if dtype == DType::I8 {
                let sums = [DType::I32.code().into()];
                calls.push(call(
                    &[x(&[9 + n % 4, 64 + n % 2]), x(&[64 + n % 2, 29 + n % 17])],
                    &sums,
                ));
            }
            calls
        }
        Kernel::Product(Product::Linear) => {
            let linear = |m, k, n| call(&[x(&[m, k]), x(&[n, k]), x(&[n])], &[]);
            let mut calls = three_ways(&linear);
            if matches!(dtype, DType::F32 | DType::F16 | DType::BF16) && n <= 16 {
                // Runs of terms, with every tail.
                calls.push(linear([6, 8, 11][n % 3], 256 + n, 7));
            }
            calls
        }
        Kernel::Product(Product::Attention) => three_ways(&|m, k, n| {
            let inputs = [x(&[m, k]), x(&[n, k]), x(&[n, k]), x(&[m, n])];
            call(&inputs[..3 + m % 2], &[[0, 2, 3][k % 3]])
        })
        .into_iter()
        .chain([(n, 16), (5, n)].map(|(keys, depth)| {
            call(&[x(&[3, 1, depth]), x(&[keys, depth]), x(&[keys, depth])], &[3])
        }))
        .collect(),
        Kernel::Product(Product::Conv2d) => vec![
            // Winograd's form needs many channels, which only two lengths have time for.
            match n {
                7 => call(&[x(&[1, 41, 6, 31]), x(&[50, 41, 3, 3])], &[1; 7]),
                8 => call(&[x(&[1, 17, 6, 31]), x(&[30, 17, 5, 5])], &[1, 1, 2, 2, 1, 1, 1]),
                _ => call(&[x(&[2, 2, n, 3]), x(&[2, 1, 5, 3])], &[1, 1, 2, 1, 1, 1, 2]),
            },
            call(&[x(&[5, 2, 1, 2]), x(&[n, 2, 1, 3])], &[1, 1, 0, 1, 1, 1, 1]),
            call(&[x(&[1, 2, 3, n]), x(&[3, 2, 3, 3]), x(&[3])], &[1, 1, 1, 1, 1, 1, 1]),
            call(&[x(&[1, 2, 3, n]), x(&[2, 1, 3, 3])], &[1, 1, 1, 1, 1, 1, 2]),
            call(&[x(&[1, 2, 3, n]), x(&[2, 1, 3, 3])], &[2, 2, 1, 1, 1, 1, 2]),
            call(&[x(&[1, 2, 3, n]), x(&[3, 2, 3, 1])], &[1, 2, 0, 0, 1, 1, 1]),
            call(&[x(&[1, 2, 1, n]), x(&[3, 2, 1, 1])], &[1, 1, 0, 0, 1, 1, 1]),
            call(&[x(&[1, 2, 2, 2]), x(&[n, 2, 2, 2]), x(&[n])], &[2, 2, 1, 1, 2, 2, 1]),
        ],
        Kernel::Product(member @ (Product::Recurrence | Product::RecurrenceBackward)) => {
            // The weight grows as the square of the hidden units.
            let units = n % 67;
            [[2, 1, units], [4, 5, units], [4, n, 3], [n, 4, 1]]
                .into_iter()
                .flat_map(|sizes| [(sizes, 3), (sizes, 4)])
                .map(|([steps, batch, units], gates)| {
                    let (weight, first) = (x(&[gates * units, units]), x(&[batch, units]));
                    let all = || x(&[1 + steps, batch, units]);
                    let inputs = if member == Product::Recurrence {
                        let product = x(&[steps, batch, gates * units]);
                        [product, weight, x(&[gates * units]), first.clone(), first]
                    } else {
                        [weight, all(), x(&[steps, 4, batch, units]), all(), all()]
                    };
                    call(&inputs[..gates + 1], &[])
                })
                .collect()
        }
        Kernel::Product(Product::AttentionBackward) => three_ways(&|m, k, n| {
            let inputs = [x(&[m, k]), x(&[m, k]), x(&[n, k]), x(&[n, k]), x(&[m, n])];
            call(&inputs[..4 + m % 2], &[[0, 2, 3][k % 3], 0, m as i64 % 2])
        }),
        Kernel::Product(
            member @ (Product::Conv2dBackwardInput | Product::Conv2dBackwardWeight),
        ) => {
            // The groups, the channels and filters of each, the width, and the stride.
            [
                [1, 2, 3, n, 1],
                [1, 5, 3, n, 2],
                [2, 1, 1, n, 2],
                [1, n, 3, 2, 1],
                [1, 2, n, 2, 1],
                [n.max(1), 1, 1, 2, 1],
            ]
            .map(|[groups, channels, filters, width, stride]| {
                let gradient = x(&[1, groups * filters, 2, width.div_ceil(stride)]);
                let (other, sides) = match member {
                    Product::Conv2dBackwardInput => {
                        ([groups * filters, channels, 3, 3], [2, width])
                    }
                    _ => ([1, groups * channels, 2, width], [3, 3]),
                };
                let ints = [1, stride, 1, 1, 1, 1, groups, sides[0], sides[1]];
                call(&[gradient, x(&other)], &ints.map(|i| i as i64))
            })
            .into()
        }
        Kernel::Product(Product::Search | Product::Pairwise) => (0..3)
            .flat_map(|metric| three_ways(&|m, k, n| call(&[x(&[n, k]), x(&[m, k])], &[metric, 1])))
            .chain((op.inputs.contains(&3)).then(|| call(&[x(&[n, 2]), x(&[2]), mask], &[0, 1])))
            .collect(),
        // Other floats pass through a copy, as they do in the other products.
        Kernel::Quantized(_) if !matches!(dtype, DType::F32 | DType::F16) => Vec::new(),
        Kernel::Quantized(member) => {
            use Format::*;
            [Q8_0, Q4_0, Q5_0, Q4K, Q5K, Q6K]
                .map(|format| {
                    let ((_, elements, bytes), format) = (format.block(), format as i64);
                    let (rows, blocks, count) = (n % 19, 1 + n % 3, 1 + n % 5);
                    let packed = Input(DType::U8, vec![rows, blocks * bytes], Values::Mixed);
                    let (floats, allowed) = (x(&[count, blocks * elements]), Values::Below(2));
                    match member {
                        Quantized::Quantize => call(&[floats], &[format]),
                        Quantized::Dequantize => call(&[packed], &[format, code]),
                        Quantized::Linear => call(&[floats, packed, x(&[rows])], &[format]),
                        Quantized::Search => {
                            let allowed = Input(DType::Bool, vec![rows], allowed);
                            call(&[packed, floats, allowed], &[size / 3 % 3, 1, format])
                        }
                    }
                })
                .into()
        }
        Kernel::Line(LineOp::Normalize { .. }) => {
            vec![call(&[x(&[3, n]), x(&[n]), x(&[n])][..*op.inputs.end()], &[])]
        }
        Kernel::Line(LineOp::SoftmaxBackward { .. }) => {
            [0, 1].map(|axis| call(&[x(&[3, n]), x(&[3, n])], &[axis])).into()
        }
        Kernel::Line(LineOp::NormalizeBackward { .. }) => vec![
            call(&[x(&[3, n]), x(&[3, n]), x(&[n])], &[1]),
            call(&[x(&[n, 3]), x(&[n, 3])], &[size % 2]),
        ],
        Kernel::Line(LineOp::EmbeddingBackward) => vec![
            call(&[x(&[3, n]), index(&[3], 4)], &[4]),
            call(&[x(&[n, 3]), index(&[n], n)], &[size]),
        ],
        Kernel::Line(LineOp::CrossEntropy { backward }) => {
            let loss = |logits: &[usize], lines: &[usize], reduction| {
                let mut inputs = vec![x(logits), index(lines, logits[1])];
                inputs.extend(backward.then(|| x(if reduction == 0 { lines } else { &[] })));
                inputs.extend((reduction != 1).then(|| x(&logits[1..2])));
                call(&inputs, &[reduction, -100])
            };
            (0..3)
                .flat_map(|how| [loss(&[3, n], &[3], how), loss(&[2, 3, n], &[2, n], how)])
                .collect()
        }
        Kernel::Line(LineOp::ChannelNorm { backward }) => {
            let norm = |shape: &[usize], channels: usize, vectors, ints: &[i64]| {
                let mut inputs = vec![x(shape); 1 + usize::from(backward)];
                inputs.resize(if backward { 3 } else { vectors }, x(&[channels]));
                call(&inputs, ints)
            };
            vec![
                norm(&[2, 2, 3 * n], 6, 3, &[0]),
                norm(&[2, 3, n], 3, 3, &[1]),
                norm(&[3, n, 1], n, 3, &[1]),
                norm(&[2, 3, n], 3, 5, &[1]),
                norm(&[2, 32, n], 32, 3, &[1]),
                norm(&[2, 5, 2 * n], 2 * n, 3, &[0, 2]),
            ]
        }
        Kernel::Line(_) => along(&|axis| vec![axis, size % 2]),
        Kernel::Reduction(_) => {
            along(&|axis| vec![0, axis]).into_iter().chain([call(&[x(&[n])], &[])]).collect()
        }
        Kernel::Series(Series::Rolling) => {
            // A mean, a deviation and a quantile, in a short window and in the whole line.
            let each = |kind| along(&|axis| vec![axis, kind, 1, 2 + size % 2 * size, 1]);
            [2, 4, 7].into_iter().flat_map(each).collect()
        }
        Kernel::Series(Series::Ewm) => along(&|axis| vec![axis, 2 + size % 3, 0, size % 2]),
        Kernel::Series(Series::LinearScan) => {
            [0, 1].map(|axis| call(&[x(&[3, n]), x(&[3, n])], &[axis])).into()
        }
        Kernel::Sorting(Sorting::Partition | Sorting::ArgPartition) => {
            along(&|axis| vec![axis, -1])
        }
        Kernel::Sorting(Sorting::Sort | Sorting::ArgSort) => along(&|axis| vec![axis, size % 2]),
        Kernel::Sorting(Sorting::TopK) => along(&|axis| vec![axis, 2]),
        Kernel::Sorting(Sorting::SearchSorted | Sorting::ContainsSorted | Sorting::Histogram) => {
            vec![call(&[of(&[n], Values::Ascending), of(&[n], Values::Ascending)], &[size % 2])]
        }
        Kernel::Sorting(Sorting::Interpolate) => {
            vec![call(&[x(&[n]), of(&[n], Values::Ascending), x(&[n])], &[])]
        }
        Kernel::Sorting(Sorting::CountRuns) => vec![call(&[x(&[n])], &[])],
        Kernel::Sorting(Sorting::Runs) => {
            vec![call(&[x(&[n]), Input(I64, vec![n], Values::Ascending)], &[size])]
        }
        Kernel::Sorting(Sorting::Bincount) => vec![call(&[x(&[n]), x(&[n])], &[8])],
        Kernel::Random(Random::Uniform | Random::Normal) => vec![call(&[], &[1, 2, code, size])],
        Kernel::Random(Random::Integers) => vec![call(&[], &[1, 2, 0, 9, code, size])],
        Kernel::Random(Random::Bernoulli) => vec![call(&[], &[1, 2, size])],
        Kernel::Random(Random::Permutation) => vec![call(&[], &[1, 2, size, size])],
        // Normal, exponential, gamma and Poisson.
        Kernel::Random(Random::Variates) => {
            [0, 2, 10, 18].map(|law| call(&[x(&[n]), x(&[2, 1])], &[1, 2, law, code])).into()
        }
        Kernel::Random(Random::Choice) => {
            [0, 1].map(|replace| call(&[x(&[n])], &[1, 2, size, replace])).into()
        }
        Kernel::Random(Random::Categorical) => {
            [0, 3].map(|top_k| call(&[x(&[2, n])], &[1, 2, top_k])).into()
        }
        Kernel::Rope => [0, 1]
            .map(|pairing| {
                let ints = [vec![pairing], vec![1 << 60; (n / 2).clamp(1, 256)]].concat();
                call(&[x(&[2, 3, n.max(2)]), index(&[3], 9)], &ints)
            })
            .into(),
        Kernel::Shaping(Shaping::Concat) => {
            [0, 1].map(|axis| call(&[x(&[2, n]), x(&[2, n])], &[axis])).into()
        }
        Kernel::Shaping(Shaping::Roll) => along(&|shift| vec![1, shift]),
        Kernel::Shaping(Shaping::Pad) => {
            (0..5).map(|mode| call(&[x(&[2, n]), x(&[])], &[mode, 1, 1, 2, 3])).collect()
        }
        Kernel::Shaping(Shaping::Tril | Shaping::Triu) => along(&|diagonal| vec![diagonal]),
        // Each is a rule, its flag, and the moments that it then has.
        Kernel::Optimizer => [[0, 0, 1], [1, 0, 2], [1, 1, 3], [2, 0, 2], [2, 1, 3]]
            .map(|[rule, flag, moments]| {
                let wide = dtype.promote(DType::F32);
                let rows = moments as usize + usize::from(wide != dtype);
                let settings = Input(DType::F64, vec![1, 3], Values::Mixed);
                Call {
                    floats: &[0.25, 0.75, 0.5],
                    destination: Some(x(&[3, n])),
                    state: Some(Input(wide, vec![rows, 3 * n], Values::Mixed)),
                    ..call(&[settings, x(&[3, n])], &[rule, flag])
                }
            })
            .into(),
    }
}
