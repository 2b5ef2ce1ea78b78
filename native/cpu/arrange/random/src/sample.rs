//! Draws positions from a population, into an int64 vector.

use tandem_base::view::{Context, Scratch, StackBuffer, View, ViewMut};
use tandem_base::{Result, ensure};
use tandem_shaping::{CHUNK, generate};

use crate::distributions::unit;
use crate::normal::double;
use crate::{GRAIN, Stream};

/// A population this many times the sample is not worth writing out.
const SPARSE: usize = 8;

/// Fills `output` with the start of a Fisher-Yates shuffle of the numbers below `population`.
pub fn permutation(
    context: Context<'_>,
    stream: Stream,
    population: usize,
    output: &mut [i64],
) -> Result<()> {
    let count = output.len();
    let beyond = population - count;
    if beyond / SPARSE <= count {
        let mut rest = context.scratch::<i64>(beyond)?;
        rest.iter_mut().zip(count as i64..).for_each(|(slot, number)| *slot = number);
        shuffle(stream, population, output, |at, number| {
            std::mem::replace(&mut rest[at - count], number)
        });
        return Ok(());
    }
    // An open-addressed table of the places that were touched. Places are random, so need no hash.
    let mut moved = context.scratch::<[i64; 2]>((2 * count).next_power_of_two())?;
    moved.fill([-1; 2]);
    let mask = moved.len() - 1;
    shuffle(stream, population, output, |at, number| {
        let mut slot = at & mask;
        while moved[slot][0] >= 0 && moved[slot][0] != at as i64 {
            slot = (slot + 1) & mask;
        }
        let [place, old] = std::mem::replace(&mut moved[slot], [at as i64, number]);
        if place < 0 { at as i64 } else { old }
    });
    Ok(())
}

/// `exchange(place, number)` swaps with a place of the population beyond the output.
fn shuffle(
    stream: Stream,
    population: usize,
    output: &mut [i64],
    mut exchange: impl FnMut(usize, i64) -> i64,
) {
    output.iter_mut().zip(0..).for_each(|(slot, number)| *slot = number);
    let mut buffer = StackBuffer::<u64, CHUNK>::new();
    let places = buffer.filled(output.len(), 0);
    for start in (0..output.len()).step_by(CHUNK) {
        let places = &mut places[..CHUNK.min(output.len() - start)];
        stream.fill(start, places);
        // The swaps get a loop of their own, short enough for their cache misses to overlap.
        for (place, i) in places.iter_mut().zip(start..) {
            *place = i as u64 + stream.below((population - i) as u64, i, *place);
        }
        for (&place, i) in places.iter().zip(start..) {
            if (place as usize) < output.len() {
                output.swap(i, place as usize);
            } else {
                output[i] = exchange(place as usize, output[i]);
            }
        }
    }
}

/// Draws positions of the vector `weights`, each with a chance in proportion to its weight.
pub fn choice(
    context: Context<'_>,
    stream: Stream,
    weights: &View<'_>,
    replace: bool,
    output: &mut ViewMut<'_>,
) -> Result<()> {
    let mut weights = scaled(context, weights)?;
    if !replace {
        return race(context, stream, &weights, output);
    }
    let mut total = 0.0;
    for weight in weights.iter_mut() {
        total += *weight;
        *weight = total;
    }
    generate(output, GRAIN / 4, |start, values: &mut [u64]| {
        stream.fill(start, values);
        values.chunks_mut(SEARCHES).for_each(|values| search(&weights, total, values));
    });
    Ok(())
}

/// The weights as fractions of the largest, so that their sum cannot overflow.
fn scaled(context: Context<'_>, weights: &View<'_>) -> Result<Scratch<f64>> {
    let mut copy = context.scratch::<f64>(weights.length())?;
    tandem_copy::load_all(weights, &mut copy)?;
    // Numbers that are not negative sort as their bits do, and any other comes after them. Adding 0
    // makes -0 one of them.
    let largest = f64::from_bits(tandem_simd::dispatch(tandem_simd::inlined(
        #[inline(always)]
        || copy.iter().fold(0, |largest, weight| (weight + 0.0).to_bits().max(largest)),
    )));
    let is_valid = |weight: &f64| (0.0..f64::INFINITY).contains(weight);
    if !is_valid(&largest) {
        for (i, weight) in copy.iter().enumerate() {
            let valid = is_valid(weight);
            ensure!(valid, Argument, "weight {i} is {weight}, but must be finite and not negative");
        }
    }
    ensure!(largest > 0.0, Argument, "no weight is above 0");
    tandem_simd::dispatch(tandem_simd::inlined(
        #[inline(always)]
        || copy.iter_mut().for_each(|weight| *weight /= largest),
    ));
    Ok(copy)
}

/// Binary searches that run side by side, so that their loads overlap.
const SEARCHES: usize = 16;

/// Replaces each value by the first position whose running sum is above that fraction of `total`.
fn search(sums: &[f64], total: f64, values: &mut [u64]) {
    let mut searches = [(0.0, 0); SEARCHES];
    for ((target, _), &bits) in searches.iter_mut().zip(&*values) {
        *target = unit(bits) * total;
    }
    let mut size = sums.len();
    while size > 1 {
        let half = size / 2;
        for (target, first) in &mut searches {
            let beyond = sums[*first + half - 1] <= *target;
            *first = std::hint::select_unpredictable(beyond, *first + half, *first);
        }
        size -= half;
    }
    values.iter_mut().zip(searches).for_each(|(value, (_, first))| *value = first as u64);
}

/// Each position waits an exponential time with its weight as the rate, and the earliest win. That
/// is the same as drawing one at a time from those that are left (Efraimidis and Spirakis).
fn race(
    context: Context<'_>,
    stream: Stream,
    weights: &[f64],
    output: &mut ViewMut<'_>,
) -> Result<()> {
    let mut times = context.scratch::<[u64; 2]>(weights.len())?;
    let mut buffer = StackBuffer::<u64, CHUNK>::new();
    let (bits, mut runners) = (buffer.filled(weights.len(), 0), 0);
    for (weights, start) in weights.chunks(CHUNK).zip((0..).step_by(CHUNK)) {
        stream.fill(start, &mut bits[..weights.len()]);
        for ((&weight, &bits), position) in weights.iter().zip(&*bits).zip(start as u64..) {
            // Numbers that are not negative sort as their bits do.
            let time = double::ln(double::open_unit(bits)) / weight;
            times[runners] = [time.abs().to_bits(), position];
            runners += usize::from(weight > 0.0);
        }
    }
    let count = output.length();
    ensure!(count <= runners, Argument, "cannot draw {count} from {runners} weights above 0");
    let times = &mut times[..runners];
    let order = |&[time, position]: &[u64; 2]| u128::from(time) << 64 | u128::from(position);
    if count < runners {
        times.select_nth_unstable_by_key(count, order);
    }
    times[..count].sort_unstable_by_key(order);
    generate(output, GRAIN, |start, values| {
        values.iter_mut().zip(&times[start..]).for_each(|(value, time)| *value = time[1]);
    });
    Ok(())
}
