use std::sync::LazyLock;

use arimaa::data::PackedState;
use arimaa::dispatch;
use arimaa::eval::{Evaluator, Logits};
use arimaa::nnue::{BadFile, Example, Gradient, Network, Parameters, Session, TENSORS};
use arimaa::rules::{Action, Board, Position};
use arimaa::self_play::training_start;
use arimaa::simd::{Isa, Portable};
use fastrand::Rng;
use proptest::prelude::*;

use crate::walks::{self, config};

static TRAINED: LazyLock<Network> = LazyLock::new(|| {
    Network::from_bytes(include_bytes!("../../python/arimaa/builtin.safetensors")).unwrap()
});
static FLOATS: LazyLock<Parameters<f32>> = LazyLock::new(|| TRAINED.floats());

#[inline(always)]
fn judge(network: &Network, position: &Position, isa: impl Isa) -> (f32, Vec<(Action, f32)>) {
    let mut logits = Vec::<f32>::new();
    let value = Session::new(network).judge(position, isa, |some| logits.extend(some));
    assert_eq!(logits.len(), position.possible_actions().len());
    (value, position.possible_actions().iter().zip(logits).collect())
}

/// Some way into a game of any kind that training begins with.
fn live_board(rng: &mut Rng) -> Board {
    let mut board = training_start(rng);
    for _ in 0..rng.usize(..150) {
        board.act(walks::any_action(&board, rng).unwrap());
        if board.state().outcome().is_some() {
            board.undo_step();
        }
    }
    board
}

fn example(board: &Board, rng: &mut Rng) -> Example {
    let (position, legal) = (*board.position(), *board.state().legal());
    let weights: Vec<f32> = legal.iter().map(|_| rng.f32().powi(4)).collect();
    let policy = weights.iter().map(|weight| weight / weights.iter().sum::<f32>()).collect();
    let value = 2.0 * rng.f32() - 1.0;
    Example { position, legal, policy, policy_weight: 0.7, value, value_weight: 0.4 }
}

fn gradient(weights: &Parameters<f32>, example: &Example, isa: impl Isa) -> Gradient {
    let mut gradient = Gradient::default();
    gradient.add(weights, example, isa);
    gradient
}

proptest! {
    #![proptest_config(config(300))]

    #[test]
    fn an_answer_does_not_depend_on_those_before(seed: u64) {
        let (mut rng, mut session) = (Rng::with_seed(seed), Session::new(&TRAINED));
        let mut boards = [live_board(&mut rng), live_board(&mut rng)];
        for _ in 0..40 {
            let board = &mut boards[rng.usize(..2)];
            let (position, mut logits) = (board.position(), Logits::new());
            let fresh = judge(&TRAINED, position, Portable);
            if rng.bool() {
                prop_assert_eq!(Evaluator::value(&mut session, position), fresh.0);
            } else {
                Evaluator::policy(&mut session, position, &mut logits);
                prop_assert!(logits.iter().eq(fresh.1.iter().map(|(_, logit)| logit)));
            }
            board.act(walks::any_action(board, &mut rng).unwrap());
            if board.state().outcome().is_some() {
                board.undo_step();
            }
        }
    }

    #[test]
    fn the_vector_and_portable_paths_agree_exactly(seed: u64) {
        let position = *live_board(&mut Rng::with_seed(seed)).position();
        let best = dispatch!(|isa| judge(&TRAINED, &position, isa));
        prop_assert_eq!(best, judge(&TRAINED, &position, Portable));
    }

    #[test]
    fn a_mirrored_position_gets_the_mirrored_answer(seed: u64) {
        let position = *live_board(&mut Rng::with_seed(seed)).position();
        prop_assume!(position.pieces().mirrored() != *position.pieces());
        let (value, mut logits) = judge(&TRAINED, &position, Portable);
        logits.iter_mut().for_each(|(action, _)| *action = action.mirrored());
        logits.sort_by_key(|&(action, _)| action);
        prop_assert_eq!(judge(&TRAINED, &position.mirrored(), Portable), (value, logits));
    }

    #[test]
    fn any_pieces_at_all_have_features(seed: u64) {
        let mut rng = Rng::with_seed(seed);
        let mut packed = PackedState::new(walks::crowd(&mut rng, 40).position());
        if rng.bool() {
            // Up to 64 rabbits.
            packed.0[..16].fill_with(|| rng.u8(..) | rng.u8(..));
            (8..16).for_each(|i| packed.0[i] |= packed.0[i - 8]);
            packed.0[16..32].fill(0);
        }
        for _ in 0..1000 {
            packed.0[32..].fill_with(|| rng.u8(..));
            if packed.is_well_formed() {
                break;
            }
        }
        let (value, logits) = judge(&TRAINED, &packed.position(false), Portable);
        prop_assert!(value.abs() < 1.0 && logits.iter().all(|(_, logit)| logit.is_finite()));
    }
}

proptest! {
    #![proptest_config(config(24))]

    #[test]
    fn floats_and_integers_give_the_same_losses(seed: u64) {
        let mut rng = Rng::with_seed(seed);
        let example = example(&live_board(&mut rng), &mut rng);
        let (value, mut logits) = judge(&TRAINED, &example.position, Portable);
        logits.retain(|&(action, _)| example.legal.contains(action));
        let log_total = logits.iter().map(|(_, logit)| logit.exp()).sum::<f32>().ln();
        let entropy: f32 = logits.iter().zip(&example.policy).map(|((_, logit), share)| share * (log_total - logit)).sum();
        let (portable, best) = (gradient(&FLOATS, &example, Portable), dispatch!(|isa| gradient(&FLOATS, &example, isa)));
        prop_assert!(*portable.sums == *best.sums);
        let losses = best.losses;
        prop_assert!((losses.policy / losses.policy_weight - f64::from(entropy)).abs() < 0.01);
        let error = (losses.value / losses.value_weight).sqrt();
        prop_assert!((error - f64::from(value - example.value).abs()).abs() < 0.005);
    }
}

#[test]
fn gradients_match_finite_differences() {
    let (mut rng, mut weights) = (Rng::with_seed(0), TRAINED.floats());
    let mut results = TENSORS.map(|_| Vec::new());
    for _ in 0..12 {
        let example = example(&live_board(&mut rng), &mut rng);
        let (exact, mut scratch) = (gradient(&weights, &example, Portable), Gradient::default());
        for (tensor, results) in TENSORS.iter().zip(&mut results) {
            // Mostly weights that matter, and some beside them, which must not be missed.
            let steep: Vec<_> = tensor.place().filter(|&i| exact.sums[i].abs() > 0.02).collect();
            for index in rng.choose_multiple(steep, 6).into_iter().flat_map(|i| [i, i ^ 1]) {
                let [below, above] = [-0.004, 0.004].map(|nudge| {
                    weights[index] = FLOATS[index] + nudge;
                    scratch.losses = Default::default();
                    scratch.add(&weights, &example, Portable);
                    scratch.losses.objective as f32
                });
                weights[index] = FLOATS[index];
                let (measured, slope) = ((above - below) / 0.008, exact.sums[index]);
                results.push((measured - slope).abs() < 0.001 + 0.02 * slope.abs());
            }
        }
    }
    for (tensor, results) in TENSORS.iter().zip(results) {
        // A nudge sometimes crosses the kink of an activation.
        let agreeing = results.iter().filter(|&&agrees| agrees).count();
        assert!(results.len() >= 50, "{}: only {} tried", tensor.name, results.len());
        assert!(
            agreeing * 10 >= results.len() * 9,
            "{}: {agreeing} of {}",
            tensor.name,
            results.len()
        );
    }
}

#[test]
fn a_file_gives_its_network_back_or_is_refused() {
    let (bytes, mut rng) = (TRAINED.to_bytes(), Rng::with_seed(0));
    assert!(Network::from_bytes(&bytes).unwrap().to_bytes() == bytes);
    for _ in 0..200 {
        let (mut changed, within) = (bytes.clone(), rng.choice([8, 900, bytes.len()]).unwrap());
        changed[rng.usize(..within)] ^= 1 << rng.u8(..8);
        if let Ok(network) = Network::from_bytes(&changed) {
            assert!(*network.floats() == **FLOATS);
        }
        let end = rng.usize(9..within.max(10));
        assert_eq!(Network::from_bytes(&bytes[..end]).err(), Some(BadFile::CutShort));
    }
}
