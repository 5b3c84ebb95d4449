//! The groups of features that a network may go without. Each may have rows of the trunk, rows of the
//! policy, or both. They follow the basic rows, which every network has.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OptionalGroup {
    /// Each side's threats to capture.
    Captures,
    /// Each side's threat to goal.
    Goals,
    /// Elephants with little room.
    Blockades,
    /// Pieces beside a weaker enemy.
    Hostages,
    /// Whether a step unfreezes or abandons a friend.
    Support,
}

impl OptionalGroup {
    pub const ALL: [Self; 5] =
        [Self::Captures, Self::Goals, Self::Blockades, Self::Hostages, Self::Support];

    /// Its name in a network file and in Python.
    pub fn name(self) -> &'static str {
        match self {
            Self::Captures => "captures",
            Self::Goals => "goals",
            Self::Blockades => "blockades",
            Self::Hostages => "hostages",
            Self::Support => "support",
        }
    }
}

/// Some of the [`OptionalGroup`]s.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct GroupSet(u32);

impl GroupSet {
    pub const EMPTY: Self = Self(0);
    pub const ALL: Self = Self((1 << OptionalGroup::ALL.len()) - 1);

    #[inline(always)]
    pub fn contains(self, group: OptionalGroup) -> bool {
        self.0 >> group as u32 & 1 != 0
    }

    pub fn iter(self) -> impl Iterator<Item = OptionalGroup> {
        OptionalGroup::ALL.into_iter().filter(move |&group| self.contains(group))
    }
}

impl FromIterator<OptionalGroup> for GroupSet {
    fn from_iter<T: IntoIterator<Item = OptionalGroup>>(groups: T) -> Self {
        Self(groups.into_iter().fold(0, |bits, group| bits | 1 << group as u32))
    }
}
