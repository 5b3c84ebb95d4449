//! An exact result, with its distance.

/// For the side to move. The better compares greater: a quick win, a slow one, nothing known, a
/// slow loss, a quick one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Proof(i8);

impl Proof {
    pub const UNKNOWN: Self = Self(0);

    /// The game ends after this many more turns, counting both sides' and the one under way.
    pub const fn won(turns: i8) -> Self {
        Self(i8::MAX - turns)
    }

    pub const fn lost(turns: i8) -> Self {
        Self(turns - i8::MAX)
    }

    #[inline(always)]
    pub fn is_known(self) -> bool {
        self.0 != 0
    }

    #[inline(always)]
    pub fn is_won(self) -> bool {
        self.0 > 0
    }

    #[inline(always)]
    pub fn is_lost(self) -> bool {
        self.0 < 0
    }

    /// For the side whose turn led here.
    #[inline(always)]
    pub fn earlier(self) -> Self {
        Self(-self.0.signum() * (self.0.abs() - 1).max(1))
    }

    #[inline(always)]
    pub fn value(self) -> f32 {
        self.0.signum().into()
    }

    /// The turns that the winner needs, negative if that is the other side.
    pub fn win_in(self) -> Option<i32> {
        let turns = i32::from(i8::MAX - self.0.abs());
        self.is_known().then(|| if self.is_won() { turns / 2 + 1 } else { -(turns + 1) / 2 })
    }
}
