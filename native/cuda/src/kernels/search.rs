//! Exact nearest neighbours. Cosines in float16 rule out nearly all rows, and the rest are scored in
//! float64. The host waits for nothing.

use std::ops::Range;

use tandem_base::{DType, Result};
use tandem_ops::product::Metric;

use super::job::{Arguments, Grid, Job};
use super::pairwise::{self, float_code, matrix, measure, run_of, with_vectors};
use super::product::Product;
use super::stacks::{blocks, pitched, sliced, step, stretched};
use super::tensor::{Tensor, stored};
use super::top::{self, Ranking};
use super::vector::absent;

/// The threads that find one query's best, if there are many queries and if there are few. Neither
/// can keep more rows than that.
const THREADS: [usize; 2] = [64, 512];
/// A tile has up to this many cosines, and elements of rows, for each thread that the device can hold.
const ELEMENTS_A_THREAD: usize = 1024;
/// The rows of the largest group, of which a row of cosines has a whole number.
const GROUP: usize = 256;
/// Up to this many queries, the pass that measures the rows also makes their cosines.
const SCANNED_QUERIES: usize = 64;
/// Beyond this length, the error of a sum in float32 would rule out too little.
const MOST_LENGTH: usize = 1 << 16;

pub fn run(job: &Job<'_>, metric: Metric, inputs: &[Tensor], outputs: &[Tensor]) -> Result<()> {
    if outputs[0].length() == 0 {
        return Ok(());
    }
    let (corpus, parts) = (&inputs[0], [&inputs[1], &outputs[0], &outputs[1]].map(matrix));
    let ([rows, length], [count, k]) = (corpus.sides(), parts[1].sides());
    if k > THREADS[1] || length > MOST_LENGTH {
        return among_all(job, metric, rows, inputs.get(2), outputs, |range, scores| {
            pairwise::run(job, metric, &sliced(&parts[0], 0, range), corpus, scores)
        });
    }
    let allowed = inputs.get(2).map(|mask| stretched(mask, &[], [count, rows])).transpose()?;
    // A short tile would leave a query's block little to do.
    let least_tile = rows.min(job.device.width() / 4).next_multiple_of(GROUP);
    for range in blocks(count, job.device.width() * ELEMENTS_A_THREAD / least_tile.max(length)) {
        let [queries, values, indices] = parts.each_ref().map(|part| sliced(part, 0, &range));
        let allowed = allowed.as_ref().map(|mask| sliced(mask, 0, &range));
        filter(job, metric, [corpus, &queries], allowed.as_ref(), [&values, &indices])?;
    }
    Ok(())
}

/// Selects from all the scores, which `score` writes for a range of the queries at a time.
pub fn among_all(
    job: &Job<'_>,
    metric: Metric,
    rows: usize,
    allowed: Option<&Tensor>,
    outputs: &[Tensor],
    score: impl Fn(&Range<usize>, &Tensor) -> Result<()>,
) -> Result<()> {
    let parts = [&outputs[0], &outputs[1]].map(matrix);
    let (count, is_distance) = (parts[0].sides()[0], metric == Metric::Euclidean);
    for range in
        blocks(count, job.device.width() * ELEMENTS_A_THREAD / (4 * rows).next_multiple_of(GROUP))
    {
        let [values, indices] = parts.each_ref().map(|part| sliced(part, 0, &range));
        let scores = job.temporary(values.dtype, &[range.len(), rows])?;
        score(&range, &scores)?;
        let Some(mask) = allowed else {
            let ranking = Ranking { descending: !is_distance, nans_last: true };
            top::select(job, &scores, 1, ranking, &[values, indices])?;
            continue;
        };
        let mask = sliced(&stretched(mask, &[], [count, rows])?, 0, &range);
        let key = if values.dtype == DType::F64 { DType::I64 } else { DType::I32 };
        let convert = |floats: &Tensor, is_back: bool| {
            job.launch(
                template!("search_keys"),
                format_args!("typedef {} W; typedef {} K;", stored(floats.dtype), stored(key)),
                floats.length(),
                (Arguments::default().operands([floats, &mask, &indices]))
                    .words([floats.length(), is_back.into(), is_distance.into()])
                    .words([step(&mask, 0), step(&mask, 1)])
                    .divisor(rows),
            )
        };
        convert(&scores, false)?;
        let [mut keys, mut best] = [scores, values.clone()];
        (keys.dtype, best.dtype) = (key, key);
        let ranking = Ranking { descending: true, nans_last: true };
        top::select(job, &keys, 1, ranking, &[best, indices.clone()])?;
        convert(&values, true)?;
    }
    Ok(())
}

/// The float32 lengths of some rows, and the rows over them in float16.
fn units_of(job: &Job<'_>, rows: &Tensor, lengths: &Tensor) -> Result<Tensor> {
    let units = pitched(job, DType::F16, &rows.sides(), 8)?;
    measure(job, rows, lengths, false, Some(&units)).map(|()| units)
}

/// The elements of a load, if one kernel can make the lengths and the cosines of this corpus.
fn scan_run(job: &Job<'_>, corpus: &Tensor, queries: usize) -> Option<usize> {
    let can = job.device.capability >= 80 && queries <= SCANNED_QUERIES;
    run_of(corpus).filter(|&run| can && run >= 4)
}

fn filter(
    job: &Job<'_>,
    metric: Metric,
    [corpus, queries]: [&Tensor; 2],
    allowed: Option<&Tensor>,
    [values, indices]: [&Tensor; 2],
) -> Result<()> {
    let ([rows, length], [count, k]) = (corpus.sides(), values.sides());
    let query_lengths = job.temporary(DType::F32, &[count])?;
    let units = units_of(job, queries, &query_lengths)?;
    let scan = scan_run(job, corpus, count);
    let each = if scan.is_some() { count.max(4) } else { count.max(length) };
    let most = (job.device.width() * ELEMENTS_A_THREAD / each).max(k);
    let tile = rows.div_ceil(rows.div_ceil(most)).next_multiple_of(GROUP);
    let lists = job.temporary(DType::I64, &[if tile < rows { count } else { 0 }, k, 2])?;
    // Both factors and the cosine are rounded to float16, whose least elements lose more.
    let square_error = (length + 16) as f64 * 2f64.powi(-23);
    let cosine_error =
        3.1 * 2f64.powi(-11) + (length as f64).sqrt() * 2f64.powi(-18) + 3.0 * square_error;
    let is_crowded = count >= 8 * job.device.processors && k <= THREADS[0];
    let threads = THREADS[usize::from(!is_crowded)];
    for range in blocks(rows, tile) {
        let (part, size) = (sliced(corpus, 0, &range), range.len());
        let lengths = pitched(job, DType::F32, &[size], GROUP)?;
        let cosines = pitched(job, DType::F16, &[count, size], GROUP)?;
        let pitch = size.next_multiple_of(GROUP);
        if let Some(run) = scan {
            let (each, eights) = (stored(part.dtype), count.div_ceil(8).next_power_of_two());
            job.launch_grid(
                template!("search_scan", "matrix", "vectors"),
                format_args!(
                    "{} typedef {each} S; constexpr int V = {run}, N = {eights};",
                    float_code()
                ),
                Grid { blocks: size.div_ceil(64), threads: 128, shared_bytes: 0 },
                (with_vectors(Arguments::default(), &part).operands([&units, &lengths, &cosines]))
                    .words([length, count, step(&units, 0), pitch]),
            )?;
        } else {
            let rows = units_of(job, &part, &lengths)?.transposed();
            Product::exact(&units, &rows).write(job, &cosines)?;
        }
        // With many more groups than k, few of the best share one.
        let group = (size / (16 * k)).next_power_of_two().clamp(8, GROUP);
        let groups = size.div_ceil(group);
        let peaks = job.temporary(DType::F32, &[count, groups, 2])?;
        let mask = allowed.map_or_else(absent, |mask| sliced(mask, 1, &range));
        let steps = allowed.map_or([0; 2], |mask| [step(mask, 0), step(mask, 1)]);
        let arguments = || {
            (with_vectors(with_vectors(Arguments::default(), &part), queries))
                .operands([&lengths, &query_lengths, &cosines, &peaks, &lists, values, indices])
                .operands([&mask])
                .words([allowed.is_some().into(), steps[0], steps[1]])
                .words([length, metric as usize, k, range.start, (range.end == rows).into()])
                .words([pitch, group, groups])
                .float(cosine_error)
                .float(square_error)
        };
        job.launch(
            template!("search_peaks", "vectors", "search"),
            format_args!("{}", float_code()),
            count.div_ceil(8) * pitch / 8,
            arguments(),
        )?;
        job.launch_grid(
            template!("search_best", "vectors", "search"),
            format_args!("{}", float_code()),
            Grid { blocks: count, threads, shared_bytes: 0 },
            arguments(),
        )?;
    }
    Ok(())
}
