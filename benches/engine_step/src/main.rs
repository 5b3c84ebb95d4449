//! Plays random steps from the diagrams on standard input, which blank lines separate, for the
//! number of seconds given as the argument. Prints the steps made and the seconds taken.

use std::time::Instant;

use arimaa_engine_step::GameState;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let seconds: f64 = std::env::args().nth(1).ok_or("how many seconds?")?.parse()?;
    let input = std::io::read_to_string(std::io::stdin())?;
    let starts: Vec<GameState> = input.split("\n\n").map(str::parse).collect::<Result<_, _>>()?;
    let (mut rng, mut steps, began) = (fastrand::Rng::with_seed(0), 0_u64, Instant::now());
    for start in starts.iter().cycle().take_while(|_| began.elapsed().as_secs_f64() < seconds) {
        let mut state = start.clone();
        while state.current_step() > 0 || state.is_terminal().is_none() {
            // The crate's steps can lead into a dead end, which then ends the game.
            let Some(action) = rng.choice(state.valid_actions()) else { break };
            state = state.take_action(&action);
            steps += 1;
        }
    }
    println!("{steps} {}", began.elapsed().as_secs_f64());
    Ok(())
}
