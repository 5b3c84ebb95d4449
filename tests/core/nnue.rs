use std::collections::HashSet;
use std::sync::LazyLock;

use arimaa::data::{ChunkExtras, Ending, PackedState, Rows, SamplerConfig, ShuffledChunk, Window};
use arimaa::eval::{Evaluator, Logits};
use arimaa::nnue::architecture::{
    AUXILIARY, POLICY_CONTEXT, POLICY_HIDDEN, POLICY_SKIP, TRUNK, VALUE_HIDDEN,
};
use arimaa::nnue::features::{GroupSet, OptionalGroup};
use arimaa::nnue::{
    Activation, Architecture, BadFile, BadWidth, InferenceSession, Network, Parameters, TENSORS,
    Width,
};
use arimaa::rules::{Action, Board, Color, Position};
use arimaa::runtime::Workers;
use arimaa::simd::Level;
use arimaa::train::{BadStep, Example, FitConfig, Gradients, Learner, training_start};
use fastrand::Rng;
use proptest::prelude::*;

use crate::walks::{self, config};

pub static TRAINED: LazyLock<Network> = LazyLock::new(|| {
    Network::from_bytes(include_bytes!("../../python/arimaa/builtin.safetensors")).unwrap()
});
static FLOATS: LazyLock<Parameters<f32>> = LazyLock::new(|| TRAINED.dequantised());

fn evaluate(network: &Network, position: &Position) -> (f32, Vec<(Action, f32)>) {
    let mut logits = Logits::new();
    let value = InferenceSession::new(network).evaluate(position, &mut logits).value;
    assert_eq!(logits.len(), position.possible_actions().len());
    (value, position.possible_actions().iter().zip(logits).collect())
}

/// An unfinished game, some random actions after one of training's starting positions.
pub fn live_board(rng: &mut Rng) -> Board {
    let mut board = training_start(&Default::default(), rng);
    for _ in 0..rng.usize(..150) {
        board.act(walks::any_action(&board, rng).unwrap());
        if board.state().outcome().is_some() {
            board.undo_step();
        }
    }
    board
}

pub fn of_width(units: usize) -> Architecture {
    Architecture::of_width(Width::new(units).unwrap())
}

/// A narrow architecture for each activation, for each optional group alone, and with no such group.
fn variants() -> impl Iterator<Item = Architecture> {
    let sets = OptionalGroup::ALL.map(|group| GroupSet::from_iter([group]));
    let by_groups = sets
        .into_iter()
        .chain([GroupSet::EMPTY])
        .map(|groups| Architecture { groups, ..of_width(32) });
    by_groups.chain(Activation::ALL.map(|activation| Architecture { activation, ..of_width(32) }))
}

/// A network in which every weight matters. An untrained one has tensors that are all zero.
fn random_network(architecture: Architecture, rng: &mut Rng) -> Network {
    let weights = Network::untrained(0, architecture).dequantised();
    Network::quantised(&weights.map(|weight| weight + 0.2 * (rng.f32() - 0.5)), 0)
}

fn example(board: &Board, rng: &mut Rng) -> Example {
    let (position, legal) = (*board.position(), *board.state().legal());
    let weights: Vec<f32> = legal.iter().map(|_| rng.f32().powi(4)).collect();
    let policy = weights.iter().map(|weight| weight / weights.iter().sum::<f32>()).collect();
    let value = 2.0 * rng.f32() - 1.0;
    let (game_length, value_error, piece_losses) =
        (rng.f32(), rng.f32(), [[(); 4]; 2].map(|side| side.map(|()| rng.f32())));
    let (policy_weight, value_weight, auxiliary_weight) = (0.7, 2.4, 0.5);
    Example {
        position,
        legal,
        policy,
        policy_weight,
        policy_optimism: 0.0,
        value,
        value_weight,
        game_length,
        value_error,
        piece_losses,
        auxiliary_weight,
    }
}

fn gradient(weights: &Parameters<f32>, example: &Example, level: Level) -> Gradients {
    let mut gradient = Gradients::new(weights.architecture());
    gradient.add(weights, example, level);
    gradient
}

proptest! {
    #![proptest_config(config(300))]

    #[test]
    fn an_answer_does_not_depend_on_those_before(seed: u64) {
        let (mut rng, mut session) = (Rng::with_seed(seed), InferenceSession::new(&TRAINED));
        let mut boards = [live_board(&mut rng), live_board(&mut rng)];
        for _ in 0..40 {
            let board = &mut boards[rng.usize(..2)];
            let (position, mut logits) = (board.position(), Logits::new());
            let fresh = evaluate(&TRAINED, position);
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
    fn a_mirrored_position_gets_the_mirrored_answer(seed: u64) {
        let position = *live_board(&mut Rng::with_seed(seed)).position();
        prop_assume!(position.pieces().mirrored() != *position.pieces());
        let (value, mut logits) = evaluate(&TRAINED, &position);
        logits.iter_mut().for_each(|(action, _)| *action = action.mirrored());
        logits.sort_by_key(|&(action, _)| action);
        prop_assert_eq!(evaluate(&TRAINED, &position.mirrored()), (value, logits));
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
        let (value, logits) = evaluate(&TRAINED, &packed.position(false));
        prop_assert!(value.abs() < 1.0 && logits.iter().all(|(_, logit)| logit.is_finite()));
    }
}

/// Checks that inference in integers and the forward pass in floats give the same losses.
fn compare_with_floats(network: &Network, floats: &Parameters<f32>, rng: &mut Rng) {
    let example = example(&live_board(rng), rng);
    let (value, mut logits) = evaluate(network, &example.position);
    logits.retain(|&(action, _)| example.legal.contains(action));
    let max = logits.iter().fold(f32::MIN, |max, &(_, logit)| max.max(logit));
    let log_total = max + logits.iter().map(|(_, logit)| (logit - max).exp()).sum::<f32>().ln();
    let terms = logits.iter().zip(&example.policy);
    let cross_entropy: f32 = terms.map(|((_, logit), target)| target * (log_total - logit)).sum();
    let portable = gradient(floats, &example, Level::Portable);
    for level in Level::available().skip(1) {
        let other = gradient(floats, &example, level);
        assert!(*portable.sums() == *other.sums(), "{level:?}");
    }
    // Inference rounds each of the 32 units of the policy's context by up to a thousandth.
    let difference = (portable.losses.policy.mean() - f64::from(cross_entropy)).abs();
    assert!(difference < 0.02 + 1e-5 * f64::from(max.abs()), "{difference}");
    let error = portable.losses.value_error.mean().sqrt();
    assert!((error - f64::from(value - example.value).abs()).abs() < 0.005);
}

#[test]
fn floats_and_integers_give_the_same_losses() {
    let mut rng = Rng::with_seed(0);
    (0..24).for_each(|_| compare_with_floats(&TRAINED, &FLOATS, &mut rng));
}

#[test]
fn floats_and_integers_agree_in_other_architectures() {
    let mut rng = Rng::with_seed(0);
    for architecture in variants().chain([of_width(384)]) {
        let network = random_network(architecture, &mut rng);
        let (floats, mut session) = (network.dequantised(), InferenceSession::new(&network));
        for _ in 0..12 {
            compare_with_floats(&network, &floats, &mut rng);
            let (position, mut logits) = (*live_board(&mut rng).position(), Logits::new());
            let updated = session.evaluate(&position, &mut logits);
            let fresh = evaluate(&network, &position);
            assert_eq!(updated.value, fresh.0);
            assert!(updated.logits.iter().eq(fresh.1.iter().map(|(_, logit)| logit)));
        }
    }
}

#[test]
fn floats_and_integers_agree_however_large_the_weights() {
    let (mut rng, width) = (Rng::with_seed(0), Width::new(384).unwrap());
    // Each tensor in turn gets weights in a range that overflows the narrow sums that read it.
    let ranges = [(TRUNK, -8.0, 8.0), (POLICY_CONTEXT, -0.6, 0.6), (POLICY_HIDDEN, -8.0, 8.0)];
    let one_sided =
        [POLICY_CONTEXT, POLICY_SKIP, VALUE_HIDDEN, AUXILIARY].map(|tensor| (tensor, 0.0, 8.0));
    for (tensor, low, high) in ranges.into_iter().chain(one_sided) {
        let mut weights = random_network(Architecture::of_width(width), &mut rng).dequantised();
        weights[TRUNK.range(width)].fill_with(|| 16.0 * rng.f32() - 8.0);
        weights[tensor.range(width)].fill_with(|| low + (high - low) * rng.f32());
        // Only a network of some age reports its auxiliary outputs.
        let network = Network::quantised(&weights, 1 << 30);
        let (floats, mut session) = (network.dequantised(), InferenceSession::new(&network));
        for _ in 0..8 {
            compare_with_floats(&network, &floats, &mut rng);
            let position = *live_board(&mut rng).position();
            assert_eq!(Evaluator::value(&mut session, &position), evaluate(&network, &position).0);
            assert!(tensor.name != AUXILIARY.name || session.auxiliary(0) == Some(1.0));
        }
    }
}

#[test]
fn gradients_match_finite_differences() {
    compare_with_finite_differences(&TRAINED);
    let fewer =
        Architecture { groups: GroupSet::from_iter([OptionalGroup::Goals]), ..of_width(64) };
    let by_activation =
        Activation::ALL.map(|activation| Architecture { activation, ..of_width(64) });
    for architecture in by_activation.into_iter().chain([fewer]) {
        compare_with_finite_differences(&random_network(architecture, &mut Rng::with_seed(0)));
    }
}

fn compare_with_finite_differences(network: &Network) {
    let mut rng = Rng::with_seed(0);
    let (original, mut weights) = (network.dequantised(), network.dequantised());
    let mut results = TENSORS.map(|_| Vec::new());
    for _ in 0..12 {
        let example = example(&live_board(&mut rng), &mut rng);
        let (exact, mut scratch) = (
            gradient(&weights, &example, Level::Portable).sums(),
            Gradients::new(weights.architecture()),
        );
        for (tensor, results) in TENSORS.iter().zip(&mut results) {
            // Weights with a large gradient, and their neighbours, whose gradient must not be
            // missed.
            let steep: Vec<_> =
                tensor.range(network.width()).filter(|&i| exact[i].abs() > 0.02).collect();
            for index in rng.choose_multiple(steep, 6).into_iter().flat_map(|i| [i, i ^ 1]) {
                let [below, above] = [-0.004, 0.004].map(|nudge| {
                    weights[index] = original[index] + nudge;
                    scratch.losses = Default::default();
                    scratch.add(&weights, &example, Level::Portable);
                    scratch.losses.total as f32
                });
                weights[index] = original[index];
                let (measured, gradient) = ((above - below) / 0.008, exact[index]);
                results.push((measured - gradient).abs() < 0.001 + 0.02 * gradient.abs());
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
            assert!(*network.dequantised() == **FLOATS);
        }
        let end = rng.usize(9..within.max(10));
        assert_eq!(Network::from_bytes(&bytes[..end]).err(), Some(BadFile::CutShort));
    }
}

#[test]
fn a_width_outside_the_allowed_ones_is_refused() {
    for units in [0, 16, 100, Width::MAX + 32, usize::MAX] {
        assert_eq!(Width::new(units), Err(BadWidth(units)));
    }
    assert_eq!(Width::new(Width::MAX).unwrap().units(), Width::MAX);
    let message = "width must be a multiple of 32 from 32 to 2048, not 100";
    assert_eq!(BadWidth(100).to_string(), message);
}

#[test]
fn a_widened_network_gives_the_same_answers() {
    let mut rng = Rng::with_seed(0);
    let narrow = random_network(of_width(64), &mut rng);
    let wide = narrow.widened(Width::new(160).unwrap(), 1).unwrap();
    for _ in 0..20 {
        let position = *live_board(&mut rng).position();
        assert_eq!(evaluate(&wide, &position), evaluate(&narrow, &position));
    }
    assert!(wide.dequantised()[64..160].iter().any(|&weight| weight != 0.0));
    assert!(wide.widened(narrow.width(), 1).is_none());
}

#[test]
fn a_loss_is_a_target_of_the_rows_before_it_for_both_sides() {
    let text = format!("g [r{}C{}R]", ".".repeat(49), ".".repeat(12));
    let (mut board, mut rows) = (arimaa::notation::parse_board(&text).unwrap(), Rows::default());
    // Gold's rabbit steps, then silver's, and then gold's cat walks from c2 into the trap.
    for number in [7, 272, 0, 272, 10] {
        let action = Action::new(number).unwrap();
        let policy = board.state().legal().iter().map(|other| f32::from(other == action));
        rows.push(board.state(), board.ply(), action, policy, 1.0, None);
        board.step(action).unwrap();
    }
    rows.finish_game(1, Ending { winner: Some(Color::Silver), trains_value: true });
    let sampler = SamplerConfig { shuffle: false, mirror: false, lambda: Some(1.0), unroll: 1 };
    let mut window = Window::new(sampler, 0);
    window.push(ShuffledChunk::new(rows, &ChunkExtras::default(), sampler, &mut Rng::with_seed(0)));
    let sample = window.samples(5);
    assert_eq!(sample(4).derived.piece_losses, [[255, 0, 0, 0], [0; 4]]);
    assert_eq!(sample(3).derived.piece_losses, [[0; 4], [0, 0, 234, 0]]);
    assert_eq!(sample(1).derived.piece_losses, [[197, 0, 0, 0], [0; 4]]);
}

/// Where the digit of the version is in a network's file.
fn version_offset(bytes: &[u8]) -> usize {
    let key = br#"version\":"#;
    bytes.windows(key.len()).position(|window| window == key).unwrap() + key.len()
}

#[test]
fn a_file_describes_its_architecture() {
    let (mut rng, mut checksums) = (Rng::with_seed(0), HashSet::new());
    for architecture in variants() {
        let network = random_network(architecture, &mut rng);
        let read = Network::from_bytes(&network.to_bytes()).unwrap();
        assert_eq!(read.architecture(), architecture);
        for _ in 0..20 {
            let position = *live_board(&mut rng).position();
            assert_eq!(evaluate(&read, &position), evaluate(&network, &position));
        }
        // These have the same weights.
        assert!(checksums.insert(Network::untrained(0, architecture).checksum()));
    }
}

#[test]
fn a_file_of_another_version_is_refused() {
    let mut bytes = random_network(of_width(64), &mut Rng::with_seed(0)).to_bytes();
    let version = version_offset(&bytes);
    assert_eq!(bytes[version], b'3');
    bytes[version] = b'1';
    assert!(matches!(Network::from_bytes(&bytes), Err(BadFile::Damaged(_))));
    bytes[version] = b'4';
    assert_eq!(Network::from_bytes(&bytes).err(), Some(BadFile::Newer(4)));
}

#[test]
fn the_gradients_are_of_the_architectures_own_rows() {
    let mut rng = Rng::with_seed(0);
    let examples: Vec<_> = (0..200).map(|_| example(&live_board(&mut rng), &mut rng)).collect();
    for architecture in variants() {
        let weights = random_network(architecture, &mut rng).dequantised();
        let mut gradients = Gradients::new(architecture);
        examples.iter().for_each(|example| gradients.add(&weights, example, Level::Portable));
        let mut sums = gradients.sums();
        for (group, tensor) in architecture.groups.iter().flat_map(|g| TENSORS.map(|t| (g, t))) {
            for range in tensor.group_ranges(architecture.width, group) {
                assert!(sums[range].iter().any(|&sum| sum != 0.0), "{group:?}");
            }
        }
        for block in TENSORS.into_iter().flat_map(|tensor| architecture.blocks(tensor)) {
            sums.blocks_mut()[block].fill(0.0);
        }
        assert!(sums.iter().all(|&sum| sum == 0.0), "{architecture:?}");
    }
}

#[test]
fn optimism_weighs_the_policy_by_how_much_the_value_underrates_a_row() {
    let mut rng = Rng::with_seed(0);
    let (network, board) = (random_network(of_width(32), &mut rng), Board::standard());
    let (weights, own_value) = (network.dequantised(), evaluate(&network, board.position()).0);
    let policy_gradients = |policy_optimism, surprise: f32, value_weight| {
        let (value, plain) = (own_value + surprise, example(&board, &mut Rng::with_seed(0)));
        let example = Example { policy_optimism, value, value_weight, ..plain };
        let sums = gradient(&weights, &example, Level::Portable).sums();
        sums.tensor(POLICY_SKIP).as_flattened().iter().map(|sum| sum.abs()).sum::<f32>()
    };
    for (optimism, surprise, value_weight, emphasis) in [
        (0.0, 0.2, 1.0, 1.0),
        (0.5, -0.2, 1.0, 0.5),
        (0.5, 0.175, 1.0, 3.0),
        (1.0, 0.5, 1.0, 10.0),
        (1.0, 0.5, 0.0, 1.0),
    ] {
        let ratio =
            policy_gradients(optimism, surprise, value_weight) / policy_gradients(0.0, 0.0, 1.0);
        assert!((ratio / emphasis - 1.0).abs() < 0.05, "{ratio} for {emphasis}");
    }
}

#[test]
fn leaving_out_a_group_whose_weights_are_zero_changes_no_output() {
    let mut rng = Rng::with_seed(0);
    for group in OptionalGroup::ALL {
        let mut weights = random_network(of_width(32), &mut rng).dequantised();
        for range in TENSORS
            .iter()
            .flat_map(|tensor| tensor.group_ranges(weights.width(), group))
            .collect::<Vec<_>>()
        {
            weights[range].fill(0.0);
        }
        let network = Network::quantised(&weights, 0);
        (0..6).for_each(|_| compare_with_floats(&network, &weights, &mut rng));
    }
}

/// A window with one short game that gold wins, and in which each policy is the action played.
fn window_of_one_game(lambda: Option<f32>) -> Window {
    weighted_window(lambda, 1.0)
}

fn weighted_window(lambda: Option<f32>, policy_weight: f32) -> Window {
    let (mut rng, mut board, mut rows) = (Rng::with_seed(0), Board::standard(), Rows::default());
    for _ in 0..20 {
        let action = walks::any_action(&board, &mut rng).unwrap();
        let policy = board.state().legal().iter().map(|other| f32::from(other == action));
        rows.push(board.state(), board.ply(), action, policy, policy_weight, None);
        board.act(action);
    }
    rows.finish_game(1, Ending { winner: Some(Color::Gold), trains_value: true });
    let sampler = SamplerConfig { shuffle: true, mirror: false, lambda, unroll: 1 };
    let mut window = Window::new(sampler, 0);
    window.push(ShuffledChunk::new(rows, &ChunkExtras::default(), sampler, &mut rng));
    window
}

#[test]
fn gradients_of_any_size_are_summed_right() {
    let network = Network::untrained(0, of_width(64));
    // The optimiser divides by the gradients' size, so scaling the loss should change nothing.
    let fitted = |scale: f32, threads| {
        let usual = FitConfig::default();
        let config = FitConfig {
            value_loss_weight: scale * usual.value_loss_weight,
            auxiliary_loss_weight: scale * usual.auxiliary_loss_weight,
            epsilon: scale * scale * usual.epsilon,
            ..usual
        };
        let (mut learner, mut workers) =
            (Learner::new(&network, config), Workers::new(Some(threads)));
        for _ in 0..2 {
            learner.step(&mut weighted_window(Some(1.0), scale), &mut workers)?;
        }
        Ok(learner.state().weights)
    };
    let (plain, step) = (fitted(1.0, 1).unwrap(), FitConfig::default().learning_rate);
    for scale in [1e3, 1e6, 1e12] {
        let scaled = fitted(scale, 1).unwrap();
        let far = plain.iter().zip(&scaled).filter(|(a, b)| (*a - *b).abs() > step / 2.0).count();
        assert!(far < 20, "{far} at {scale}");
        assert!(fitted(scale, 3) == Ok(scaled));
    }
    assert!(fitted(1e30, 1) == Err(BadStep::Diverged));
}

#[test]
fn a_network_of_another_width_learns() {
    let width = Width::new(64).unwrap();
    let mut learner =
        Learner::new(&Network::untrained(0, Architecture::of_width(width)), FitConfig::default());
    let mut workers = Workers::new(Some(2));
    let mut losses = Vec::new();
    for _ in 0..40 {
        assert_eq!(learner.step(&mut window_of_one_game(Some(1.0)), &mut workers), Ok(20));
        losses.push(learner.take_losses());
    }
    assert!(losses[39].policy.mean() < losses[0].policy.mean() / 2.0);
    assert!(losses[39].value_error.mean() < losses[0].value_error.mean() / 2.0);
    let refused = learner.step(&mut window_of_one_game(None), &mut workers);
    assert_eq!(refused, Err(BadStep::NoValueTargets));
    let network = learner.network();
    assert_eq!((network.width(), network.samples_trained()), (width, 800));
}
