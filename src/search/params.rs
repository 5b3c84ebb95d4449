//! The search parameters of the graph search: one table, which can be changed at run time.
//!
//! A new parameter is a line in this table and a use of its field. `Engine(params=...)` and AEI's
//! `setoption` take their names from here, and a test compares the manual's table with it.
//! Each takes exactly one `///` line, which is its meaning, and literals with a decimal point.

/// One line of the table.
pub struct ParamInfo {
    pub name: &'static str,
    pub default: f64,
    pub min: f64,
    pub max: f64,
    pub meaning: &'static str,
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum BadParam {
    #[error(
        "there is no search parameter {0:?}; choose from {names}",
        names = Vec::from_iter(PARAMS.iter().map(|param| param.name)).join(", ")
    )]
    Unknown(String),
    #[error("{name} must be from {min} to {max}, not {value}")]
    OutOfRange { name: &'static str, min: f64, max: f64, value: f64 },
}

macro_rules! params {
    ($(#[doc = $meaning:literal] $name:ident: $kind:ty = $default:literal, $min:literal..=$max:literal;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq)]
        pub struct SearchParams {
            $(#[doc = $meaning] pub $name: $kind,)*
        }

        impl Default for SearchParams {
            fn default() -> Self {
                Self { $($name: $default,)* }
            }
        }

        pub const PARAMS: &[ParamInfo] = &[$(ParamInfo {
            name: stringify!($name),
            default: $default,
            min: $min,
            max: $max,
            meaning: $meaning.trim_ascii_start(),
        },)*];

        impl SearchParams {
            pub fn set(&mut self, name: &str, value: f64) -> Result<(), BadParam> {
                match name {
                    $(stringify!($name) if ($min..=$max).contains(&value) => self.$name = value as $kind,
                    stringify!($name) => return Err(BadParam::OutOfRange { name: stringify!($name), min: $min, max: $max, value }),)*
                    _ => return Err(BadParam::Unknown(name.to_owned())),
                }
                Ok(())
            }
        }
    };
}

params! {
    // Selection: the formula is in graph/select.rs.
    /// The exploration constant of PUCT, in a level position at the start of a turn.
    cpuct: f32 = 0.63, 0.0..=10.0;
    /// What is added to `cpuct` for each unit of standard deviation among a node's values.
    cpuct_stdev_scale: f32 = 0.16, 0.0..=10.0;
    /// The power of a node's visits with which exploration grows; AlphaZero has 0.5.
    cpuct_visit_exponent: f32 = 0.57, 0.0..=1.0;
    /// The power of a step's number in its turn with which exploration falls.
    cpuct_step_exponent: f32 = 0.8, 0.0..=4.0;
    /// The power of the network's expected error with which exploration grows.
    cpuct_error_exponent: f32 = 0.28, 0.0..=2.0;
    /// How often exploration is halved where the mover does better than at the root, or doubled where it does worse.
    cpuct_lead_halvings: f32 = 0.42, 0.0..=4.0;
    /// The difference from the root's value at which `cpuct_lead_halvings` takes its full effect.
    lead_width: f32 = 0.1, 0.001..=2.0;
    /// What is added to an edge's score for each unit of standard deviation among its child's values.
    child_stdev_bonus: f32 = 0.38, 0.0..=10.0;
    /// The share by which `cpuct` and the FPU reduction shrink as a value nears a win or a loss.
    decisive_damping: f32 = 0.56, 0.0..=0.99;
    /// First play urgency (FPU): how far below its node's value an unvisited action is taken to be.
    fpu_reduction: f32 = 0.085, 0.0..=2.0;
    /// A further FPU reduction, times the square root of the visited actions' priors.
    fpu_visited_reduction: f32 = 0.11, 0.0..=2.0;
    /// The share of the node's own evaluation, against its searched value, in first play urgency.
    fpu_eval_weight: f32 = 0.7, 0.0..=1.0;
    /// What each doubling of an action's prior adds to its first play urgency.
    fpu_prior_scale: f32 = 0.036, 0.0..=1.0;
    /// The softmax temperature of the policy.
    policy_temperature: f32 = 1.7, 0.1..=10.0;
    /// The value that each visit in flight takes from an edge, so that the next goes elsewhere.
    virtual_loss: f32 = 0.3, 0.0..=10.0;
    /// A descent gives an edge with n visits `1 + floor(n / this)` more at once.
    visits_per_extra_visit: f32 = 4.0, 1.0..=1e6;

    // Policy corrections: the formula is in graph/corrections.rs.
    /// How fast a large search learns to correct a `Network`'s policy.
    correction_rate: f32 = 0.08, 0.0..=1.0;

    // Backup: the formula is in graph/backup.rs.
    /// How strongly a node's value leans to its best edges; with the next at 0 too, 0 gives a mean by visits.
    backup_sharpness: f32 = 1.3, 0.0..=20.0;
    /// How strongly it leans to its most visited edges, beyond their visits.
    backup_visit_bias: f32 = 0.14, 0.0..=10.0;
    /// How many visits the node's own evaluation counts as.
    backup_eval_weight: f32 = 1.0, 0.01..=100.0;

    // The leaves: the formula is in graph/utility.rs.
    /// The most that the search lowers the leader's value if the network expects a long game. A teacher ignores it.
    haste: f32 = 0.3, 0.0..=0.5;

    // The final choice: see `best_edge` in graph/select.rs.
    /// The move is chosen by its lower confidence bound: its value less this over the root of its visits.
    lcb_scale: f32 = 0.6, 0.0..=10.0;

    // Time: see graph/time.rs.
    /// The share of the limit after which the search keeps to its best first step.
    commit_step_1: f64 = 0.9, 0.0..=1.0;
    /// The share of the limit after which it keeps to its best second step.
    commit_step_2: f64 = 0.95, 0.0..=1.0;
    /// The share of the limit after which it keeps to its best third step.
    commit_step_3: f64 = 0.98, 0.0..=1.0;
    /// Under a clock, the search takes longer if its value falls this far below what it expected.
    time_extension_drop: f32 = 0.08, 0.0..=2.0;

    // The solvers for wins in two: see root_solver.rs and graph/blunder_check.rs.
    /// The boards that one run of a solver may look at, whatever the limit of nodes.
    solver_boards: f64 = 200_000.0, 0.0..=1e15;
    /// How many more it may look at for each node of that limit.
    solver_boards_per_node: f64 = 64.0, 0.0..=1e6;
    /// The share of the time for the quick solver at the root.
    root_solver_time: f64 = 0.333, 0.0..=1.0;
    /// The share of the time for each later run of a solver.
    solver_time: f64 = 0.1, 0.0..=1.0;
    /// A player with fewer seconds runs the quick solver only where the network expects the game to end soon.
    solver_always_seconds: f64 = 0.25, 0.0..=1e6;
    /// The exact solver looks for a win before a value below this is reported.
    exact_solver_below: f32 = -0.5, -1.0..=1.0;
    /// The share of the limit from which it does.
    exact_solver_from: f64 = 0.4, 0.0..=1.0;
    /// The share of the limit at which the best turn is first checked for a reply that wins in two.
    blunder_check_1: f64 = 0.4, 0.0..=1.0;
    /// The share at which it is checked again. It always is at the end.
    blunder_check_2: f64 = 0.9, 0.0..=1.0;
    /// The visits that the root needs for any check before the end.
    blunder_check_visits: f64 = 4096.0, 0.0..=1e9;
    /// All checks but the last two stop once they have used this many budgets of a solver.
    blunder_check_runs: f64 = 2.0, 0.0..=1e6;

    // The solver for defences: see graph/defence.rs.
    /// Below this value, a node under a threat to goal is solved for a defence.
    defence_solver_below: f32 = -0.5, -1.0..=1.0;
    /// The visits that it needs for that with one step left; with each more, six times as many.
    defence_solver_visits: f32 = 2.0, 1.0..=1e6;

    // The engine as a teacher, in self-play and reanalysis: see graph/teacher.rs.
    /// The share of a turn's nodes that a teacher spends on the first step; the others share the rest.
    teacher_first_step_share: f32 = 0.45, 0.0..=1.0;
    /// How many actions, by logit plus Gumbel noise, a teacher visits before it searches freely.
    teacher_root_actions: f32 = 8.0, 0.0..=273.0;
    /// What a unit of logit plus noise adds to an action's value, when a teacher chooses what to play.
    teacher_choice_noise: f32 = 0.03, 0.0..=10.0;
    /// How far Q-values move a teacher's policy target, as a multiple of Gumbel AlphaZero's scale.
    teacher_target_scale: f32 = 1.0, 0.0..=5.0;
    /// The nodes of a turn from which a teacher also runs the quick solver at the root.
    teacher_solver_nodes: f64 = 1024.0, 0.0..=1e15;
}

impl SearchParams {
    /// The boards that one run of a solver may look at, under this limit of nodes.
    pub fn solver_boards_for(&self, nodes: f64) -> f64 {
        self.solver_boards + self.solver_boards_per_node * nodes
    }
}
