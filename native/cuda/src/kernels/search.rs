//! Exact nearest neighbours. Cosines in float16 rule out nearly all rows, and the rest are scored in
//! float64. The host waits for nothing.

use tandem_base::{DType, Result};
use tandem_ops::product::Metric;

use super::job::{Arguments, Grid, Job};
use super::pairwise::{self, float_code, matrix, measure, run_of, with_vectors};
use super::product::Product;
use super::stacks::{blocks, pitched, sliced, step};
use super::tensor::{Tensor, stored};
use super::top::{self, Ranking};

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
    let room = job.device.width() * ELEMENTS_A_THREAD;
    let is_filtered = k <= THREADS[1] && length <= MOST_LENGTH;
    // A short tile would leave a query's block little to do.
    let least_tile = if is_filtered { rows.min(job.device.width() / 4) } else { 4 * rows };
    for range in blocks(count, room / least_tile.next_multiple_of(GROUP).max(length)) {
        let [queries, values, indices] = parts.each_ref().map(|part| sliced(part, 0, &range));
        if is_filtered {
            filter(job, metric, corpus, &queries, [&values, &indices])?;
            continue;
        }
        let scores = job.temporary(values.dtype, &[range.len(), rows])?;
        pairwise::run(job, metric, &queries, corpus, &scores)?;
        let ranking = Ranking { descending: metric != Metric::Euclidean, nans_last: true };
        top::select(job, &scores, 1, ranking, &[values, indices])?;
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
    corpus: &Tensor,
    queries: &Tensor,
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
        let arguments = || {
            (with_vectors(with_vectors(Arguments::default(), &part), queries))
                .operands([&lengths, &query_lengths, &cosines, &peaks, &lists, values, indices])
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
