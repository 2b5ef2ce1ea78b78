use tandem_base::view::testing::CONTEXT;
use tandem_base::view::{View, ViewMut};
use tandem_base::{Element, Layout, Order};

use crate::Metric::{self, *};

fn matrix<T: Element>(elements: &[T], depth: usize) -> View<'_> {
    View::of(elements, Layout::dense(&[elements.len() / depth, depth], Order::C)).unwrap()
}

fn search<T: Element>(
    corpus: &[T],
    queries: &[T],
    depth: usize,
    k: usize,
    metric: Metric,
) -> (Vec<f32>, Vec<i64>) {
    let layout = Layout::dense(&[queries.len() / depth, k], Order::C);
    let (mut values, mut indices) = (vec![0.0; layout.length()], vec![0; layout.length()]);
    let mut best = ViewMut::of(&mut values, layout.clone()).unwrap();
    let mut places = ViewMut::of(&mut indices, layout).unwrap();
    let (corpus, queries) = (matrix(corpus, depth), matrix(queries, depth));
    let search = crate::Search { queries: &queries, metric, allowed: None };
    search.run(CONTEXT, &corpus, &mut best, &mut places).unwrap();
    (values, indices)
}

fn pairwise<T: Element>(a: &[T], b: &[T], depth: usize, metric: Metric) -> Vec<f32> {
    let layout = Layout::dense(&[a.len() / depth, b.len() / depth], Order::C);
    let mut scores = vec![0.0; layout.length()];
    let mut out = ViewMut::of(&mut scores, layout).unwrap();
    crate::pairwise(CONTEXT, &matrix(a, depth), &matrix(b, depth), metric, &mut out).unwrap();
    scores
}

#[test]
fn agrees_with_sorting_all_scores_and_breaks_ties_by_index() {
    tandem_copy::pool::set_size(3);
    for (rows, count, depth, k) in
        [(5000, 1, 300, 7), (3000, 150, 20, 10), (40, 6, 3, 40), (900, 3, 70, 1)]
    {
        let values = |n: usize, seed: usize| {
            (0..n * depth).map(move |i| ((i + seed).pow(2) % 1009 % 5) as u8)
        };
        let (corpus, queries): (Vec<u8>, Vec<u8>) =
            (values(rows, 0).collect(), values(count, 77).collect());
        let sum = |a: &[u8], b: &[u8], f: fn(f32, f32) -> f32| -> f32 {
            a.iter().zip(b).map(|(&a, &b)| f(a.into(), b.into())).sum()
        };
        for metric in [Dot, Cosine, Euclidean] {
            let all = pairwise(&queries, &corpus, depth, metric);
            let (best, indices) = search(&corpus, &queries, depth, k, metric);
            for (i, (query, scores)) in queries.chunks(depth).zip(all.chunks(rows)).enumerate() {
                for (row, &score) in corpus.chunks(depth).zip(scores) {
                    let dot = |a, b| sum(a, b, |a, b| a * b);
                    let expected = match metric {
                        Dot => dot(row, query),
                        Cosine => {
                            dot(row, query) / (dot(row, row) * dot(query, query)).sqrt().max(1.0)
                        }
                        Euclidean => sum(row, query, |a, b| (a - b) * (a - b)).sqrt(),
                    };
                    assert!((score - expected).abs() <= 4e-7, "{metric:?}: {score} for {expected}");
                }
                let sign = if metric == Euclidean { 1.0 } else { -1.0 };
                let mut order: Vec<usize> = (0..rows).collect();
                order.sort_by(|&a, &b| (sign * scores[a]).total_cmp(&(sign * scores[b])));
                for (rank, &row) in order[..k].iter().enumerate() {
                    assert_eq!(
                        (indices[i * k + rank], best[i * k + rank]),
                        (row as i64, scores[row])
                    );
                }
            }
        }
    }
}

#[test]
fn near_duplicates_far_from_the_origin_are_told_apart() {
    let corpus = [4096.5f32, 4096.0, 4096.0, 4096.25, 4096.0, 4096.0];
    assert_eq!(search(&corpus, &[4096.0; 2], 2, 2, Euclidean), (vec![0.0, 0.25], vec![2, 1]));
    assert_eq!(pairwise(&[4096.0; 2], &corpus, 2, Euclidean), [0.5, 0.25, 0.0]);
}

#[test]
fn huge_and_tiny_vectors_keep_their_angles_and_distances() {
    for scale in [2f32.powi(100), 2f32.powi(-100)] {
        let corpus = [3.0 * scale, 4.0 * scale, scale, 0.0];
        assert_eq!(search(&corpus, &[scale, 0.0], 2, 2, Cosine), (vec![1.0, 0.6], vec![1, 0]));
        assert_eq!(search(&corpus, &[0.0; 2], 2, 1, Euclidean), (vec![scale], vec![1]));
        assert_eq!(pairwise(&[0.0; 2], &corpus, 2, Euclidean), [5.0 * scale, scale]);
    }
}

#[test]
fn nan_ranks_last_and_a_zero_vector_has_cosine_zero() {
    let (values, indices) = search(&[f32::NAN, -2.0, 0.0, f32::NAN, 3.0], &[1.0], 1, 5, Cosine);
    assert_eq!((&values[..3], &indices[..]), (&[1.0, 0.0, -1.0][..], &[4, 2, 1, 0, 3][..]));
    assert!(values[3].is_nan() && values[4].is_nan());
}
