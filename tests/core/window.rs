use arimaa::data::{
    COLUMNS, ChunkExtras, Ending, Field, Rows, SamplerConfig, ShuffledChunk, Stored, Window,
};
use arimaa::encode::{Dtype, Format};
use arimaa::rules::{Action, Board, Color, NUM_ACTIONS};
use bytemuck::cast_slice_mut;
use fastrand::Rng;
use proptest::prelude::*;

use crate::walks::{self, config};

const FORMAT: Format = Format { dtype: Dtype::Uint8, channels_last: false };

/// A game whose rows are numbered, in `ply`, from `actions.len()` on, and play their own policy.
fn game(rng: &mut Rng, actions: &mut Vec<Action>) -> Rows {
    let (mut board, mut rows) = (Board::standard(), Rows::default());
    for _ in 0..rng.usize(1..40) {
        let action = walks::any_action(&board, rng).unwrap();
        let policy = board.state().legal().iter().map(|other| f32::from(other == action));
        rows.push(board.state(), actions.len(), action, policy, 1.0, None);
        actions.push(action);
        board.act(action);
    }
    rows.finish_game(1, Ending { winner: Some(Color::Gold), trains_value: true });
    rows
}

/// Stores the rows, reads them back and pushes them. `spoil` gets each column's name and may change
/// its bytes.
fn push(
    (window, sampler): (&mut Window, SamplerConfig),
    rows: &Rows,
    spoil: impl Fn(&str, &mut Vec<u8>),
) -> Result<(), usize> {
    let mut columns: Vec<_> = COLUMNS.iter().map(|column| rows.column(column)).collect();
    COLUMNS.iter().zip(&mut columns).for_each(|(column, values)| spoil(column.name, values));
    let (policy, offsets) = rows.policies();
    let columns = columns.iter().map(|values| Some(&values[..])).collect();
    let read = Rows::read(&Stored { columns, policy, policy_offsets: &offsets })?;
    window.push(ShuffledChunk::new(read, &ChunkExtras::default(), sampler, &mut Rng::with_seed(0)));
    Ok(())
}

/// Each row's number and action, having checked that its policy came with it.
fn draw(window: &mut Window, count: usize) -> Vec<(usize, Action)> {
    let (mut numbers, mut actions) = (vec![0_i32; count], vec![0_i64; count]);
    let mut policies = vec![[0.5_f32; NUM_ACTIONS]; count];
    let mut out = [
        (Field::Ply, cast_slice_mut(&mut numbers)),
        (Field::Action, cast_slice_mut(&mut actions)),
        (Field::Policy, cast_slice_mut(&mut policies)),
    ];
    window.draw(count, FORMAT, &mut out, &mut []);
    for (&action, policy) in actions.iter().zip(policies) {
        assert_eq!(policy, std::array::from_fn(|index| f32::from(index as i64 == action)));
    }
    let actions = actions.into_iter().map(|action| Action::new(action).unwrap());
    numbers.into_iter().map(|number| number as usize).zip(actions).collect()
}

proptest! {
    #![proptest_config(config(100))]

    #[test]
    fn every_row_comes_out_once(seed: u64, shuffle: bool, mirror: bool) {
        let (mut rng, mut actions, mut drawn) = (Rng::with_seed(seed), Vec::new(), Vec::new());
        let sampler = SamplerConfig { shuffle, mirror, lambda: None, unroll: 1 };
        let mut window = Window::new(sampler, rng.u64(..));
        for _ in 0..12 {
            push((&mut window, sampler), &game(&mut rng, &mut actions), |_, _| {}).unwrap();
            let count = rng.usize(..=window.remaining());
            drawn.extend(draw(&mut window, count));
        }
        drawn.extend(draw(&mut window, actions.len() - drawn.len()));
        prop_assert_eq!((window.remaining(), drawn.is_sorted()), (0, !shuffle));
        drawn.sort();
        let mut mirrored = 0;
        for (place, (number, action)) in drawn.into_iter().enumerate() {
            prop_assert_eq!(number, place);
            prop_assert!(action == actions[place] || action == actions[place].mirrored());
            mirrored += usize::from(action != actions[place]);
        }
        let expected = if mirror { actions.len() / 4..3 * actions.len() / 4 } else { 0..1 };
        prop_assert!(expected.contains(&mirrored));
    }

    #[test]
    fn a_malformed_row_is_named_and_adds_nothing(seed: u64) {
        let (mut rng, mut actions) = (Rng::with_seed(seed), Vec::new());
        let sampler = SamplerConfig { shuffle: false, mirror: false, lambda: Some(0.5), unroll: 1 };
        let mut window = Window::new(sampler, rng.u64(..));
        push((&mut window, sampler), &game(&mut rng, &mut actions), |_, _| {}).unwrap();
        let (good, mut rows) = (actions.len(), Rows::default());
        // Rows are checked in blocks, and these fill several.
        (0..rng.usize(1..30)).for_each(|_| rows.append(&mut game(&mut rng, &mut actions)));
        let (bad, column) = (rng.usize(..rows.len()), rng.choice(["action", "legal", "state", "value"]).unwrap());
        let refused = push((&mut window, sampler), &rows, |name, values| match values.len() / rows.len() {
            _ if name != column => {}
            width if name == "value" => values.truncate(width * bad),
            width => values[width * (bad + 1) - 1] = 0xff,
        });
        prop_assert_eq!((refused, window.remaining()), (Err(bad), good));
        push((&mut window, sampler), &rows, |_, _| {}).unwrap();
        prop_assert!(draw(&mut window, actions.len()).into_iter().eq(actions.into_iter().enumerate()));
    }
}
