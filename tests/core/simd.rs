//! Every instruction set gives the same answers, also on another kind of processor.

use std::sync::Arc;

use arimaa::dispatch;
use arimaa::eval::Backend;
use arimaa::nnue::{InferenceSession, Logits, Network};
use arimaa::rules::Board;
use arimaa::runtime::digest;
use arimaa::search::Engine;
use arimaa::search::graph::{GraphConfig, Report};
use arimaa::simd::{Isa, Lanes, Level};
use fastrand::Rng;

use crate::engine::think;
use crate::nnue::{TRAINED, live_board};

/// Compares the operations that have code of their own for some level with their definitions.
#[inline(always)]
fn check_lanes(rng: &mut Rng, isa: impl Isa) {
    let squares: [u8; 32] = std::array::from_fn(|_| rng.u8(..64));
    let (table, bits): ([u8; 64], _) = (std::array::from_fn(|_| rng.u8(..)), rng.u64(..));
    let (lanes, entry) = (Lanes::new(isa, squares), |index: u8| table[usize::from(index)]);
    assert_eq!(lanes.lookup_64(&table).bytes(), squares.map(entry));
    let (short, long) = (*table.first_chunk::<8>().unwrap(), *table.first_chunk::<16>().unwrap());
    assert_eq!((lanes & 7).lookup(short).bytes(), squares.map(|square| entry(square & 7)));
    assert_eq!((lanes >> 2).lookup(long).bytes(), squares.map(|square| entry(square >> 2)));
    assert_eq!(lanes.is_in(bits).bytes(), squares.map(|square| 255 * (bits >> square & 1) as u8));
    assert_eq!((lanes * 3).bytes(), squares.map(|square| 3 * square));
    assert_eq!(Lanes::from_bitmask(isa, bits as u32).to_bitmask(), bits as u32);
    let bitboards = std::array::from_fn(|_| rng.u64(..) & rng.u64(..));
    let neighbours = Lanes::from_bitboards(isa, bitboards).neighbours().to_bitboards();
    assert_eq!(neighbours, bitboards.map(arimaa::rules::bits::neighbours));
}

#[test]
fn lanes_follow_their_definitions() {
    let mut rng = Rng::with_seed(0);
    for level in Level::available() {
        (0..200).for_each(|_| dispatch!(level => |isa| check_lanes(&mut rng, isa)));
    }
}

#[test]
fn a_level_that_the_processor_lacks_is_refused() {
    let foreign = if cfg!(target_arch = "aarch64") { "avx2" } else { "neon" };
    assert!(Level::named(foreign).unwrap_err().to_string().contains("has only portable"));
    assert_eq!(Level::named("").unwrap().name() == "neon", cfg!(target_arch = "aarch64"));
}

fn boards() -> Vec<Board> {
    let mut rng = Rng::with_seed(0);
    (0..1000).map(|_| live_board(&mut rng)).collect()
}

/// `.ci/arm` compares the printed digest with that of the other kind of processor.
#[test]
fn every_level_gives_the_same_logits_and_values() {
    let boards = boards();
    let digest_at = |level| {
        let (mut session, mut outputs) = (InferenceSession::new(&TRAINED), Vec::<f32>::new());
        session.level = level;
        for position in boards.iter().map(Board::position) {
            let (mut value, mut logits) = (0.0, Logits::new());
            session.run(position, Some(&mut value), Some(&mut logits));
            outputs.extend(logits.into_iter().chain([value]));
        }
        digest(outputs.iter().map(|output| output.to_bits().into()))
    };
    let portable = digest_at(Level::Portable);
    Level::available().for_each(|level| assert_eq!(digest_at(level), portable, "{level:?}"));
    println!("digest of logits and values: {portable:x}");
}

/// A search uses the level that the process began with, so `.ci/arm` compares the printed digests.
#[test]
fn a_search_is_repeatable() {
    let network = Arc::new(Network::from_bytes(&TRAINED.to_bytes()).unwrap());
    let mut config = GraphConfig::default();
    config.params.solver_boards = 0.0;
    let moves = |boards: &[Board]| -> Vec<u64> {
        let mut engine = Engine::with_backend(Backend::Native(network.clone()), config);
        let reports = boards.iter().map(|board| think(&mut engine, board, 32));
        let numbers = |report: Report| {
            let text = report.line[0].to_string();
            digest(text.bytes().map(u64::from).chain([report.value.to_bits().into()]))
        };
        reports.map(numbers).collect()
    };
    let boards = boards();
    let all = moves(&boards);
    assert_eq!(moves(&boards[..50]), all[..50]);
    println!("digest of moves: {:x}", digest(all));
}
