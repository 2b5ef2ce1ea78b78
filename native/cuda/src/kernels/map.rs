//! Elementwise programs, casts and strided copies.

use std::fmt::Write;

use smallvec::SmallVec;
use tandem_base::{DType, Layout, Result, Width, ensure};
use tandem_elementwise::{Builder, Node, Program, Step, Type};

use super::job::{Arguments, Job, room_for, walk_words};
use super::replay::WIDEST_PACK;
use super::tensor::{Tensor, stored};
use crate::launch::MOST_WORDS;

/// A longer program takes longer to compile than to run on the host.
const MOST_NODES: usize = 1024;
/// Below this, a kernel for these very dtypes is not worth compiling.
const PACKED_LENGTH: usize = 1 << 15;

/// Whether a kernel can take all of a program's operands.
pub fn fits(program: &Program, shape: &[usize]) -> bool {
    let is_operand = |node: &&Node| matches!(node.step, Step::Input(_) | Step::Constant(_));
    let operands = 1 + program.nodes.iter().filter(is_operand).count();
    let room = room_for(shape.iter().filter(|&&size| size > 1).count());
    program.nodes.len() <= MOST_NODES && walk_words(room, operands) + 2 * operands < MOST_WORDS
}

pub fn copy(job: &Job<'_>, from: &Tensor, to: &Tensor) -> Result<()> {
    let node = Node { step: Step::Input(0), dtype: to.dtype };
    run(job, &Program { nodes: [node].into_iter().collect() }, std::slice::from_ref(from), to)
}

/// `tensor` if it has `dtype`, or else a copy that has.
pub fn cast(job: &Job<'_>, tensor: &Tensor, dtype: DType) -> Result<Tensor> {
    if tensor.dtype == dtype { Ok(tensor.clone()) } else { dense(job, tensor, dtype) }
}

pub fn dense(job: &Job<'_>, tensor: &Tensor, dtype: DType) -> Result<Tensor> {
    let dense = job.temporary(dtype, &tensor.layout.shape)?;
    copy(job, tensor, &dense).map(|()| dense)
}

/// Runs the elementwise op called `name`, with its operands cast to `dtype` unless they are a
/// condition.
pub fn apply(
    job: &Job<'_>,
    name: &str,
    inputs: &[Tensor],
    dtype: DType,
    out: &Tensor,
) -> Result<()> {
    let row = tandem_elementwise::rows().find(|row| row.name == name).expect("it is in the table");
    let mut builder = Builder::default();
    let of = |index| if name == "where" && index == 0 { DType::Bool } else { dtype };
    let operands: SmallVec<[_; 3]> =
        (0..inputs.len()).map(|index| builder.operand(index, Type::Strong(of(index)))).collect();
    let result = builder.apply(row, &operands)?;
    run(job, &builder.finish(result), inputs, out)
}

pub fn run(job: &Job<'_>, program: &Program, inputs: &[Tensor], out: &Tensor) -> Result<()> {
    if out.length() == 0 {
        return Ok(());
    }
    let mut operands: SmallVec<[Tensor; 4]> = [out.clone()].into_iter().collect();
    operands.extend(program.nodes.iter().filter_map(|node| match node.step {
        Step::Input(index) => Some(inputs[index].clone()),
        Step::Constant(number) => Some(Tensor::number(number)),
        _ => None,
    }));
    let broadcast = |operand: &Tensor| operand.layout.broadcast_to(&out.layout.shape);
    let mut layouts = operands.iter().map(broadcast).collect::<Result<SmallVec<[_; 4]>>>()?;
    tandem_copy::sort_axes(&mut layouts);
    tandem_copy::coalesce(&mut layouts);
    operands.iter_mut().zip(layouts).for_each(|(operand, layout)| operand.layout = layout);
    if !program.can_fail() {
        return launch_all(job, program, &mut operands, 0);
    }
    let failure = job.watch(|status| launch_all(job, program, &mut operands, status))?;
    ensure!(failure.is_none(), Argument, "{}", Step::NEGATIVE_POWER);
    Ok(())
}

/// Runs as much of each row as it can in packs, and the rest by element.
fn launch_all(
    job: &Job<'_>,
    program: &Program,
    operands: &mut [Tensor],
    status: usize,
) -> Result<()> {
    if let Some(pack) = pack_of(operands) {
        let last = operands[0].layout.rank() - 1;
        let width = operands[0].layout.shape[last];
        let mut packs = operands.to_vec();
        for (packed, rest) in packs.iter_mut().zip(&mut *operands) {
            packed.layout.shape[last] = width / pack;
            packed.layout.strides[last] *= pack as isize;
            rest.layout.shape[last] = width % pack;
            rest.advance(last, width - width % pack);
        }
        launch(job, &body(program, &packs, pack), &packs, status)?;
    }
    if operands[0].length() == 0 {
        return Ok(());
    }
    launch(job, &body(program, operands, 1), operands, status)
}

/// How many elements a vector load takes, if every operand's rows are aligned or constant.
fn pack_of(operands: &[Tensor]) -> Option<usize> {
    let out = &operands[0].layout;
    if out.length() < PACKED_LENGTH {
        return None;
    }
    let mut moving = operands.iter().filter(|operand| !is_constant(operand));
    let pack = WIDEST_PACK / moving.clone().map(|operand| operand.dtype.size()).max()?;
    let aligned = |operand: &Tensor| {
        let (&last, outer) = operand.layout.strides.split_last().expect("a long walk has an axis");
        last == 1
            && operand.is_aligned_to(pack * operand.dtype.size())
            && outer.iter().all(|stride| stride % pack as isize == 0)
    };
    (out.shape[out.rank() - 1] >= pack && moving.all(aligned)).then_some(pack)
}

fn is_constant(operand: &Tensor) -> bool {
    operand.layout.strides.last() == Some(&0)
}

fn launch(job: &Job<'_>, body: &str, operands: &[Tensor], status: usize) -> Result<()> {
    let layouts: SmallVec<[Layout; 4]> = operands.iter().map(|x| x.layout.clone()).collect();
    job.launch(
        template!("map", "math"),
        format_args!("#define OPERANDS {}\n#define BODY {body}", operands.len()),
        operands[0].length(),
        Arguments::new(&[&layouts]).operands(operands).words([status]),
    )
}

/// The statements for `pack` adjacent elements. For one, they do not depend on operands' dtypes.
fn body(program: &Program, operands: &[Tensor], pack: usize) -> String {
    let (mut loads, mut steps, mut slot) = (String::new(), String::new(), 0);
    let value = |dtype| if dtype == DType::Bool { "bool" } else { stored(dtype) };
    let packed = |slot: usize| {
        let each = stored(operands[slot].dtype);
        format!("memory<Pack<{each}, {pack}>>(p.x[{slot}].address + at[{slot}] * sizeof({each}))")
    };
    for (n, node) in program.nodes.iter().enumerate() {
        let result = value(node.dtype);
        // Writing to a string cannot fail.
        let _ = match node.step {
            Step::Input(_) | Step::Constant(_) => {
                slot += 1;
                if pack == 1 || is_constant(&operands[slot]) {
                    write!(loads, "{result} v{n} = load<{result}>(p.x[{slot}], at[{slot}]); ")
                } else {
                    loads += &format!("auto x{n} = {}; ", packed(slot));
                    write!(steps, "{result} v{n} = cast<{result}>(x{n}.lanes[i]); ")
                }
            }
            Step::Cast(from) => write!(steps, "{result} v{n} = cast<{result}>(v{from}); "),
            Step::Exponent(from) => {
                write!(steps, "{result} v{n} = v{from}; if (v{n} < 0) report(p.status, v{n}); ")
            }
            Step::Apply(row, nodes) => {
                let dtype = program.nodes[nodes[row.arity - 1]].dtype;
                let formula = row.formula(dtype).expect("a program has only defined steps").1;
                let unsigned = match dtype.width() {
                    Width::One | Width::Two | Width::Four => "u32",
                    Width::Eight => "u64",
                };
                let _ = write!(
                    steps,
                    "{result} v{n}; {{ typedef {} T; typedef {unsigned} U; ",
                    value(dtype)
                );
                for (name, from) in ["a", "b", "c"].iter().zip(&nodes[..row.arity]) {
                    let _ = write!(steps, "auto {name} = v{from}; ");
                }
                write!(steps, "v{n} = ({result})({formula}); }} ")
            }
        };
    }
    let (last, each) = (program.nodes.len() - 1, stored(operands[0].dtype));
    if pack == 1 {
        return format!("{loads}{steps}store(p.x[0], at[0], v{last});");
    }
    format!(
        "{loads}Pack<{each}, {pack}> out; _Pragma(\"unroll\") for (int i = 0; i < {pack}; i++) \
         {{ {steps}out.lanes[i] = cast<{each}>(v{last}); }} {} = out;",
        packed(0)
    )
}
