//! Cuts a program that is too long for one kernel into pieces, whose results are stored.

use std::collections::{BTreeSet, HashMap};

use tandem_base::{Result, Shape, shape};
use tandem_elementwise::{Node, Program, Step};

use super::expression::{Expression, cost};
use super::job::Job;
use super::map;
use super::tensor::Tensor;

/// A longer expression takes too long to compile.
const MOST_COST: usize = 384;

/// The program as an expression of at most `most_operands`, which is 3 or more. What does not fit
/// is computed now, and becomes an operand. The result is not empty.
pub fn shortened(
    job: &Job<'_>,
    program: &Program,
    inputs: &[Tensor],
    most_operands: usize,
) -> Result<Expression> {
    let whole = program.nodes.iter().map(|node| Size::of(&node.step)).fold(Size::NONE, Size::plus);
    if whole.fits(most_operands) {
        return Ok(Expression::of(program, inputs));
    }
    let nodes = &program.nodes[..];
    let (last, mut readers) = (nodes.len() - 1, vec![0; nodes.len()]);
    readers[last] = 1;
    for node in (0..=last).rev() {
        if readers[node] > 0 {
            nodes[node].step.operands().iter().for_each(|&operand| readers[operand] += 1);
        }
    }
    let mut cutter = Cutter { job, nodes, inputs, most_operands, readers, stored: HashMap::new() };
    // A sum over operands counts a shared node more than once, but spares most nodes a search.
    let mut guesses = vec![Size::NONE; nodes.len()];
    for (node, Node { step, .. }) in nodes.iter().enumerate() {
        if cutter.readers[node] > 0 {
            let guess = |operand: &usize| match cutter.stored.contains_key(operand) {
                true => Size::OPERAND,
                false => guesses[*operand],
            };
            let guess = step.operands().iter().map(guess).fold(Size::of(step), Size::plus);
            guesses[node] = if guess.fits(most_operands) { guess } else { cutter.fit(node)? };
        }
    }
    cutter.piece(last)
}

#[derive(Clone, Copy)]
struct Size {
    operands: usize,
    cost: usize,
}

impl Size {
    const NONE: Self = Self { operands: 0, cost: 0 };
    const OPERAND: Self = Self { operands: 1, cost: 1 };

    fn of(step: &Step) -> Self {
        Self { operands: usize::from(step.operands().is_empty()), cost: cost(step) }
    }

    fn plus(self, other: Self) -> Self {
        Self { operands: self.operands + other.operands, cost: self.cost + other.cost }
    }

    fn fits(self, most_operands: usize) -> bool {
        self.operands <= most_operands && self.cost <= MOST_COST
    }
}

struct Cutter<'a> {
    job: &'a Job<'a>,
    nodes: &'a [Node],
    inputs: &'a [Tensor],
    most_operands: usize,
    /// For each node, how often it is read by nodes that are still to be computed.
    readers: Vec<u32>,
    stored: HashMap<usize, Tensor>,
}

impl Cutter<'_> {
    /// The nodes that `root` needs, back to inputs, numbers and stored results.
    fn needed(&self, root: usize) -> BTreeSet<usize> {
        let (mut found, mut pending) = (BTreeSet::new(), vec![root]);
        while let Some(node) = pending.pop() {
            if found.insert(node) && !self.stored.contains_key(&node) {
                pending.extend(self.nodes[node].step.operands());
            }
        }
        found
    }

    fn size(&self, root: usize) -> Size {
        let size = |node| match self.stored.contains_key(&node) {
            true => Size::OPERAND,
            false => Size::of(&self.nodes[node].step),
        };
        self.needed(root).into_iter().map(size).fold(Size::NONE, Size::plus)
    }

    /// Stores the longest operands of `root` until it fits a kernel.
    fn fit(&mut self, root: usize) -> Result<Size> {
        loop {
            let size = self.size(root);
            if size.fits(self.most_operands) {
                return Ok(size);
            }
            let operands = self.nodes[root].step.operands().iter().copied();
            let longest = operands.max_by_key(|&operand| self.size(operand).cost);
            self.store(longest.expect("a lone operand fits"))?;
        }
    }

    fn store(&mut self, root: usize) -> Result<()> {
        let piece = self.piece(root)?;
        let widen = |shape: Shape, (x, _): &(Tensor, _)| shape::broadcast(&shape, &x.layout.shape);
        let shape = piece.operands.iter().try_fold(Shape::new(), widen)?;
        let result = self.job.temporary(piece.dtype, &shape)?;
        map::run_expression(self.job, &piece, &result)?;
        self.stored.insert(root, result);
        // A stored result goes back to the cache after its last reader.
        let mut read = self.nodes[root].step.operands().to_vec();
        while let Some(node) = read.pop() {
            self.readers[node] -= 1;
            if self.readers[node] == 0 && self.stored.remove(&node).is_none() {
                read.extend(self.nodes[node].step.operands());
            }
        }
        Ok(())
    }

    fn piece(&mut self, root: usize) -> Result<Expression> {
        self.fit(root)?;
        let needed = Vec::from_iter(self.needed(root));
        let moved = |node| needed.partition_point(|&other| other < node);
        let (mut program, mut inputs) = (Program::default(), Vec::new());
        for node in &needed {
            let Node { step, dtype } = self.nodes[*node];
            let mut input = |tensor: &Tensor| {
                inputs.push(tensor.clone());
                Step::Input(inputs.len() - 1)
            };
            let step = match (self.stored.get(node), step) {
                (Some(result), _) => input(result),
                (None, Step::Input(index)) => input(&self.inputs[index]),
                (None, Step::Constant(_)) => step,
                (None, Step::Cast(from)) => Step::Cast(moved(from)),
                (None, Step::Exponent(from)) => Step::Exponent(moved(from)),
                (None, Step::Apply(row, from)) => Step::Apply(row, from.map(moved)),
            };
            program.nodes.push(Node { step, dtype });
        }
        Ok(Expression::of(&program, &inputs))
    }
}
