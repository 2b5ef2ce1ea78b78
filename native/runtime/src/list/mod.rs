//! A compiled function: a list of calls that one crossing from Java runs.

mod arena;
mod buffered;
mod explain;
mod graphs;
#[allow(unsafe_code, reason = "it makes views of addresses")]
mod memory;
mod planned;
mod program;
mod step;
mod timer;

use parking_lot::Mutex;
use tandem_base::{Result, ensure};

use crate::handles::LISTS;
use crate::pinned::Handles;
use crate::prepared::{Argument, other_operands};
use planned::Instance;
use program::Program;
pub use timer::Timer;

pub struct List {
    program: Program,
    /// A run changes its prepared calls, so each thread takes a set for as long as it runs.
    idle: Mutex<Vec<Instance>>,
}

/// What one run is given, and what it has done.
pub struct Run<'a> {
    /// For each slot of the caller's: a handle and how many real numbers its elements lie from
    /// where the steps say, or a number's tag and bits.
    pub arguments: &'a [Argument],
    pub policy: i64,
    /// How many steps have run.
    pub done: usize,
    /// With one, no steps are replayed as a graph, so that each has a time.
    pub timer: Option<Timer>,
}

/// Checks the words that [`Program::parse`] describes, and gives a handle.
pub fn create(words: &[i64]) -> Result<i64> {
    let (program, calls) = Program::parse(words)?;
    let idle = Mutex::new(vec![Instance::new(&program, calls)]);
    LISTS.insert(Box::new(List { program, idle }))
}

/// Gives the handles of the result slots. A run that fails leaves none.
pub fn run(handle: i64, run: &mut Run<'_>) -> Result<Handles> {
    let list = LISTS.pin(handle)?;
    let program = &list.program;
    ensure!(run.arguments.len() >= program.given, Argument, "{}", other_operands());
    let idle = list.idle.lock().pop();
    let mut instance = match idle {
        Some(instance) => instance,
        None => Instance::new(program, program.prepare()?),
    };
    let outcome = match planned::run(program, &mut instance, run).transpose() {
        Some(outcome) => outcome,
        None => buffered::run(program, &mut instance.steps, run),
    };
    // A call that was refused a number may be left with the plan for another.
    if outcome.is_ok() {
        list.idle.lock().push(instance);
    }
    outcome
}

pub fn explain(handle: i64) -> Result<String> {
    let list = LISTS.pin(handle)?;
    Ok(explain::Text(&list.program, &list.program.prepare()?).to_string())
}
