//! A list as a user is told of it.

use std::fmt;

use tandem_ops::Args;

use super::program::{Calls, Kind, Program};

/// The inputs of a step that are named.
const SHOWN: usize = 8;

pub struct Text<'a>(pub &'a Program, pub &'a Calls);

impl Text<'_> {
    fn name(&self, slot: usize) -> String {
        let kind = self.0.slots[slot].kind;
        let number = self.0.slots[..slot].iter().filter(|other| other.kind == kind).count();
        let noun = match kind {
            Kind::Captured => "captured",
            Kind::Argument => "input",
            Kind::Number => "number",
            Kind::Temporary => "t",
            Kind::Result => "result",
        };
        format!("{noun}{number}")
    }
}

impl fmt::Display for Text<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let &Self(program, calls) = self;
        for (now, (step, call)) in program.steps.iter().zip(calls).enumerate() {
            let inputs = call.signature.inputs();
            let (read, written) = step.places.split_at(inputs.len());
            let mut sources = Vec::new();
            for (place, input) in read.iter().zip(inputs).take(SHOWN) {
                sources.push(match (place, input.weak) {
                    (Some(place), None) => format!("{}: {input}", self.name(place.slot)),
                    (Some(place), Some(_)) => self.name(place.slot),
                    (None, _) => input.to_string(),
                });
            }
            sources.extend((inputs.len() > SHOWN).then(|| "...".to_owned()));
            let mut targets = Vec::new();
            for place in written.iter().flatten().take(SHOWN) {
                let offset = program.arena.as_ref().and_then(|arena| arena.offsets[place.slot]);
                let at = offset.map(|offset| format!(" @{offset}")).unwrap_or_default();
                targets.push(self.name(place.slot) + &at);
            }
            targets.extend((written.len() > SHOWN).then(|| "...".to_owned()));
            let (name, targets) = (call.signature.op.name, targets.join(", "));
            writeln!(f, "  {now}: {targets} = {name}({})", sources.join(", "))?;
            match &call.plan.args {
                Args::Fusion(schedule) => writeln!(f, "       {}", schedule.ops())?,
                Args::Epilogue(fused) => writeln!(f, "       then {}", fused.schedule.ops())?,
                _ => {}
            }
        }
        let temporaries = program.slots.iter().filter(|slot| slot.kind == Kind::Temporary);
        let (count, bytes) = temporaries
            .fold((0, 0), |(count, bytes), slot| (count + 1, slot.bytes().saturating_add(bytes)));
        match &program.arena {
            Some(arena) => writeln!(
                f,
                "  arena: {} bytes on {}, for {count} temporaries of {bytes} bytes",
                arena.bytes, arena.device
            ),
            None if calls.is_empty() => Ok(()),
            None => {
                writeln!(f, "  no arena, since the steps or their tensors are on several devices")
            }
        }
    }
}
