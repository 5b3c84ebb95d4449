use arimaa::data::PackedState;
use arimaa::dispatch;
use arimaa::encode::{Dtype, Format, ObservationKey, planes, write_mask};
use arimaa::rules::bits::mirror;
use arimaa::rules::{Action, Board, LegalMoves, NUM_ACTIONS};
use arimaa::simd::{Isa, Level};
use fastrand::Rng;
use proptest::prelude::*;

use crate::walks::{self, config};

/// Compares a kernel with the bits that it was given, element by element.
fn check_kernels(board: &Board, isa: impl Isa) {
    let (bits, legal) = (planes(board.position()), board.state().legal());
    let ones = [&[1][..], &[1], &0x3c00_u16.to_ne_bytes(), &1_f32.to_ne_bytes()];
    for (dtype, one) in Dtype::ALL.into_iter().zip(ones) {
        for channels_last in [false, true] {
            let format = Format { dtype, channels_last };
            let mut out = vec![0xaa; format.bytes()];
            format.write(board.position(), &mut out, isa);
            for (i, element) in out.chunks(one.len()).enumerate() {
                let (plane, square) =
                    if channels_last { (i % 24, i / 24) } else { (i / 64, i % 64) };
                assert_eq!(
                    element,
                    if bits[plane] >> square & 1 == 1 { one } else { &[0; 4][..one.len()] }
                );
            }
        }
    }
    let mut mask = [0xaa; NUM_ACTIONS];
    write_mask(legal, &mut mask, isa);
    assert_eq!(mask, std::array::from_fn(|i| u8::from(legal.contains(Action::new(i).unwrap()))));
    assert!(legal.iter().eq((0..legal.len() as u32).map(|n| legal.nth(n, isa))));
}

#[test]
fn a_state_keeps_the_ban_on_a_fourth_step() {
    let mut board = Board::standard();
    let north = |board: &Board| board.state().legal().iter().next().unwrap();
    for _ in 0..3 {
        board.step(north(&board)).unwrap();
    }
    let last = north(&board);
    let after = board.position().stepped(last.step().unwrap());
    assert_eq!(LegalMoves::of(&after, &[]).len(), 1);
    assert_eq!(LegalMoves::of(&after, &[*after.pieces()]).len(), 0);
    let mut legal = *board.state().legal();
    legal.remove(last);
    let decoded = PackedState::new(board.position()).board(2, Some(legal)).unwrap();
    assert_eq!(*decoded.state().legal(), legal);
}

proptest! {
    #![proptest_config(config(300))]

    #[test]
    fn every_levels_kernels_are_right(seed: u64) {
        let board = walks::game(&mut Rng::with_seed(seed));
        Level::available().for_each(|level| dispatch!(level => |isa| check_kernels(&board, isa)));
    }

    #[test]
    fn a_packed_state_keeps_the_position(seed: u64) {
        let board = walks::game(&mut Rng::with_seed(seed));
        let packed = PackedState::new(board.position());
        prop_assert_eq!(packed.position(false), *board.position());
        prop_assert_eq!(packed.position(true), board.position().mirrored());
        prop_assert_eq!(packed.board(2, None).unwrap().position().key(), board.position().key());
    }

    #[test]
    fn a_state_decodes_with_any_action_missing(seed: u64) {
        let board = walks::game(&mut Rng::with_seed(seed));
        let (packed, legal) = (PackedState::new(board.position()), *board.state().legal());
        for action in legal.iter().filter(|_| board.position().used() >= 2) {
            let mut fewer = legal;
            fewer.remove(action);
            if let Some(board) = packed.board(2, Some(fewer)) {
                prop_assert_eq!(*board.state().legal(), fewer);
            }
        }
    }

    #[test]
    fn any_bytes_decode_without_a_panic(seed: u64) {
        let mut rng = Rng::with_seed(seed);
        let mut packed = PackedState::new(walks::game(&mut rng).position());
        for _ in 0..20 {
            packed.0[if rng.bool() { rng.usize(..36) } else { rng.usize(32..36) }] ^= 1 << rng.u8(..8);
            let (plain, mirrored) = (planes(&packed.position(false)), planes(&packed.position(true)));
            if let Some(board) = packed.board(2, None) {
                prop_assert_eq!(&planes(board.position())[..23], &plain[..23]);
                prop_assert_eq!(plain.map(mirror), mirrored);
            }
        }
    }

    #[test]
    fn observation_keys_are_equal_exactly_when_planes_are(seed: u64) {
        let mut rng = Rng::with_seed(seed);
        let start = walks::crowd(&mut rng, 3);
        let positions: Vec<_> = (0..40).map(|_| {
            let mut board = start.clone();
            for _ in 0..rng.usize(..4) {
                walks::any_action(&board, &mut rng).into_iter().for_each(|action| board.act(action));
            }
            *board.position()
        }).collect();
        for a in &positions {
            for b in &positions {
                let same = planes(a) == planes(b);
                prop_assert_eq!(ObservationKey::new(a) == ObservationKey::new(b), same);
                prop_assert!(!same || a.possible_actions() == b.possible_actions());
            }
        }
    }
}
