//! The fuzz targets without a fuzzer: every seed, and then seeded mutations of the seeds.

use std::panic;

use fastrand::Rng;
use tandem_fuzz::Target;

const MUTATIONS: usize = 20_000;
const EDGES: [u64; 7] = [0, 1, 0x7fff_ffff, 0xffff_ffff, 1 << 32, 1 << 63, u64::MAX];

fn mutate(input: &mut Vec<u8>, other: &[u8], rng: &mut Rng) {
    let at = rng.usize(..=input.len());
    let (replaced, with) = match rng.u8(..8) {
        0 => (input.len(), Vec::new()),
        1 => (rng.usize(1..9), Vec::new()),
        2 => (1, vec![rng.u8(..)]),
        3 => (1, input.get(at).map(|byte| byte ^ 1 << rng.u8(..8)).into_iter().collect()),
        4 => (1, vec![rng.u8(b'0'..=b'9')]),
        5 => {
            let (edge, size) = (EDGES[rng.usize(..EDGES.len())], 1 << rng.u8(1..4));
            let bytes = if rng.bool() { edge.to_le_bytes() } else { edge.to_be_bytes() };
            (size, bytes[..size].to_vec())
        }
        choice => {
            let rest = &other[rng.usize(..other.len())..];
            let piece = &rest[..rest.len().min(rng.usize(1..17))];
            (if choice == 6 { 0 } else { piece.len() }, piece.to_vec())
        }
    };
    input.splice(at..input.len().min(at + replaced), with);
}

fn survives(target: &Target) {
    let run = |input: &[u8]| {
        panic::catch_unwind(|| target.run(input))
            .unwrap_or_else(|_| panic!("the input was b\"{}\"", input.escape_ascii()))
    };
    let (seeds, mut rng) = ((target.seeds)(), Rng::with_seed(1));
    for seed in &seeds {
        assert!(run(seed), "the seed b\"{}\" is refused", seed.escape_ascii());
    }
    let mut accepted = 0;
    for seed in seeds.iter().cycle().take(MUTATIONS) {
        let mut input = seed.clone();
        for _ in 0..rng.u8(1..4) {
            mutate(&mut input, &seeds[rng.usize(..seeds.len())], &mut rng);
        }
        accepted += usize::from(run(&input));
    }
    // Otherwise the mutations would test only the refusals, or none of them.
    assert!((MUTATIONS / 200..MUTATIONS * 9 / 10).contains(&accepted), "{accepted} are accepted");
}

macro_rules! tests {
    ($($test:ident: $target:ident,)+) => {
        $(#[test]
        fn $test() {
            survives(&tandem_fuzz::$target);
        })+
    };
}

tests! {
    npy: NPY,
    npz: NPZ,
    safetensors: SAFETENSORS,
    gguf: GGUF,
    nd4j: ND4J,
    csv: CSV,
    shape_info: SHAPE_INFO,
    layout: LAYOUT,
    expression: EXPRESSION,
}
