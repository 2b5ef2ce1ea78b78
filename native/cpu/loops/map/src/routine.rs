//! Code for blocks of one size and one set of strides. All that does not depend on an address is
//! worked out once, so that a step costs little more than the call of its loop.

use smallvec::{SmallVec, smallvec};
use tandem_base::DType;
use tandem_copy::{Panel, Streams, transfer};
use tandem_elementwise::Loop;

use crate::code::{Action, Code, Instruction, RESIDENTS};
use crate::machine::has_negative;
use crate::registers::pitch;

/// From this many bytes on, a row is quicker to compute where it lies than to copy beside others.
const LONG_ROW: usize = 256;

/// So few elements are filled sooner than a vector loop is chosen.
const FEW: usize = 128;

/// Positions among a run's addresses: the first register, the target, and each input that is loaded.
pub(crate) const REGISTERS: usize = 0;
pub(crate) const TARGET: usize = 1;
pub(crate) const INPUTS: usize = 2;

pub(crate) type Addresses = SmallVec<[*mut u8; 24]>;

/// For each input that has a register to itself, where that was last copied from.
pub(crate) type Held = [*mut u8; RESIDENTS];

/// Some bytes past one of a run's addresses.
#[derive(Clone, Copy)]
struct Place {
    base: usize,
    bytes: usize,
}

/// A panel at a place.
#[derive(Clone, Copy)]
struct Side {
    place: Place,
    dtype: DType,
    strides: [isize; 2],
}

impl Side {
    fn of(base: usize, bytes: usize, like: Panel) -> Self {
        let strides = [like.row_stride, like.column_stride];
        Self { place: Place { base, bytes }, dtype: like.dtype, strides }
    }

    #[inline(always)]
    fn panel(&self, addresses: &[*mut u8]) -> Panel {
        let [row_stride, column_stride] = self.strides;
        Panel { address: self.place.at(addresses), dtype: self.dtype, row_stride, column_stride }
    }

    fn pitch(&self) -> isize {
        self.strides[0] * self.dtype.size() as isize
    }
}

impl Place {
    #[inline(always)]
    fn at(&self, addresses: &[*mut u8]) -> *mut u8 {
        addresses[self.base].wrapping_add(self.bytes)
    }
}

#[derive(Clone, Copy)]
enum Step {
    /// Three operands and the result. With the bytes between their rows, it goes row by row.
    Apply(Loop, [Place; 4], Option<[isize; 4]>),
    /// A gather or a cast, and perhaps its position in [`Held`].
    Move(Side, Side, Option<usize>),
    /// The element is at the start of the words.
    Fill([u64; 2], Side),
    /// Looks for a negative exponent in a register.
    Check(Side),
}

pub(crate) struct Routine {
    /// They fill the registers that nothing else writes.
    constants: SmallVec<[Step; 2]>,
    steps: SmallVec<[Step; 4]>,
    /// Where the steps leave the result, and the register that it has.
    result: Side,
    spare: Side,
    target: Option<Side>,
    pub rows: usize,
    pub columns: usize,
}

impl Routine {
    /// For registers of `length` elements, and panels with the dtypes and strides of these. If it
    /// `streams`, the result passes through a register.
    pub fn new(
        code: &Code,
        length: usize,
        input: &dyn Fn(usize) -> Panel,
        (target, streams): (Option<Panel>, bool),
        [rows, columns]: [usize; 2],
    ) -> Self {
        let (by_rows, pitch) = (rows > 1 && columns * code.width >= LONG_ROW, pitch(code, length));
        let is_dense = |side: &Side| {
            (side.strides[1] == 1 || columns == 1)
                && (rows == 1 || side.strides[0] == columns as isize)
        };
        let suits = |side: &Side, dtype| {
            side.dtype == dtype && (is_dense(side) || (by_rows && side.strides[1] == 1))
        };
        let register = |register: usize, dtype| {
            Side::of(
                REGISTERS,
                register * pitch,
                Panel::dense(std::ptr::null_mut(), dtype, columns),
            )
        };
        let (first, target) = (register(0, DType::Bool), target.map(|to| Side::of(TARGET, 0, to)));
        let (constants, steps) = (SmallVec::new(), SmallVec::new());
        let mut this =
            Self { constants, steps, result: first, spare: first, target, rows, columns };
        let (mut values, mut held): (SmallVec<[Side; 8]>, _) =
            (smallvec![first; code.registers], 0..);
        for (position, instruction) in code.instructions.iter().enumerate() {
            let &Instruction { ref action, dtype, resident, .. } = instruction;
            let own = register(instruction.register, dtype);
            let is_last = position + 1 == code.instructions.len() && !streams;
            let to = target.filter(|to| is_last && suits(to, dtype)).unwrap_or(own);
            this.result = match *action {
                Action::Load(load) => match Side::of(INPUTS + load, 0, input(load)) {
                    from if suits(&from, dtype) => from,
                    // A plain copy needs no register.
                    from if is_last && target.is_some_and(|to| to.dtype == dtype) => from,
                    from => {
                        this.steps.push(Step::Move(
                            from,
                            own,
                            resident.then(|| held.next()).flatten(),
                        ));
                        own
                    }
                },
                Action::Fill(words) if resident => {
                    this.constants.push(Step::Fill(words, own));
                    own
                }
                Action::Fill(words) => {
                    this.steps.push(Step::Fill(words, own));
                    own
                }
                Action::Cast(from) => {
                    this.steps.push(Step::Move(values[from], to, None));
                    to
                }
                Action::Exponent(from) => {
                    this.steps.extend([Step::Move(values[from], own, None), Step::Check(own)]);
                    own
                }
                Action::Apply(run, operands) => {
                    let [a, b, c] = operands.map(|operand| values.get(operand).unwrap_or(&first));
                    let sides = [a, b, c, &to];
                    let pitches =
                        (!sides.into_iter().all(is_dense)).then(|| sides.map(Side::pitch));
                    this.steps.push(Step::Apply(run, sides.map(|side| side.place), pitches));
                    to
                }
            };
            (values[instruction.register], this.spare) = (this.result, own);
        }
        this
    }

    /// # Safety
    /// The registers are as long as it was made for, and hold a block.
    #[inline]
    pub unsafe fn fill_constants(&self, addresses: &[*mut u8]) {
        for step in &self.constants {
            // SAFETY: the caller's promise.
            unsafe { self.take(step, addresses, &mut None) };
        }
    }

    /// Computes a block, and says whether an exponent was negative.
    ///
    /// # Safety
    /// The constants are filled, and `held` is true of the registers. Panels like those that it was
    /// made for hold the block at these addresses. The target is writable, and is either apart from
    /// an input or the very same elements.
    #[inline]
    pub unsafe fn run(
        &self,
        addresses: &[*mut u8],
        mut held: Option<&mut Held>,
        streams: Option<&Streams>,
    ) -> bool {
        let (mut failed, mut result) = (false, &self.result);
        // SAFETY: the caller's promise, and no loop's second or third operand is its output.
        unsafe {
            for step in &self.steps {
                match *step {
                    Step::Apply(run, [a, b, c, to], pitches)
                        if to.base == TARGET
                            && [b, c].iter().any(|x| x.at(addresses) == addresses[TARGET]) =>
                    {
                        let pitches = pitches.map(|[a, b, c, _]| [a, b, c, self.spare.pitch()]);
                        self.take(
                            &Step::Apply(run, [a, b, c, self.spare.place], pitches),
                            addresses,
                            &mut None,
                        );
                        result = &self.spare;
                    }
                    _ => failed |= self.take(step, addresses, &mut held),
                }
            }
            if let Some(target) = self.target.as_ref().filter(|_| result.place.base != TARGET) {
                let (from, to) = (result.panel(addresses), target.panel(addresses));
                match streams {
                    _ if (from.address, from.dtype) == (to.address, to.dtype) => {}
                    Some(streams) => streams.transfer(from, to, self.rows, self.columns),
                    None => transfer(from, to, self.rows, self.columns),
                }
            }
        }
        failed
    }

    /// Says whether it found a negative exponent.
    ///
    /// # Safety
    /// As [`Self::run`], and of a loop's operands only the first may be its output.
    #[inline(always)]
    unsafe fn take(
        &self,
        step: &Step,
        addresses: &[*mut u8],
        held: &mut Option<&mut Held>,
    ) -> bool {
        let (rows, columns) = (self.rows, self.columns);
        // SAFETY: the caller's promise. A register is dense, and its dtype's size is that of the fill.
        unsafe {
            match step {
                Step::Apply(run, [a, b, c, to], pitches) => {
                    let all = [a.at(addresses), b.at(addresses), c.at(addresses), to.at(addresses)];
                    match pitches {
                        None => run(all[0], all[1], all[2], all[3], rows * columns),
                        Some(pitches) => (0..rows as isize).for_each(|row| {
                            let at = |i: usize| all[i].wrapping_offset(row * pitches[i]);
                            run(at(0), at(1), at(2), at(3), columns);
                        }),
                    }
                }
                Step::Move(from, to, position) => {
                    let from = from.panel(addresses);
                    let last = held.as_mut().zip(*position).map(|(held, at)| &mut held[at]);
                    if last.is_none_or(|last| std::mem::replace(last, from.address) != from.address)
                    {
                        transfer(from, to.panel(addresses), rows, columns);
                    }
                }
                Step::Fill(words, to) if to.dtype.size() == 4 && rows * columns <= FEW => {
                    let first = to.place.at(addresses).cast::<u32>();
                    (0..rows * columns).for_each(|i| first.add(i).write(words[0] as u32));
                }
                &Step::Fill(mut words, ref to) => {
                    let from = Panel::repeating(&mut words, to.dtype);
                    transfer(from, to.panel(addresses), rows, columns);
                }
                Step::Check(side) => {
                    return has_negative(side.place.at(addresses), side.dtype, rows * columns);
                }
            }
        }
        false
    }
}
