//! A board that shares its history with the boards that it came from, as a persistent list.
//!
//! A copy costs the same at any ply, so a tree search can keep one for each node. The history is a
//! whole [`Board`], and then a link for each turn that has begun since. A turn gets its link only
//! when it ends, because its own start can neither ban a move in it nor repeat in the next. So the
//! successors of a board, and most leaves of a tree, allocate nothing.

use std::sync::Arc;

use super::history::{Bans, Bloom};
use super::{Action, ActionSet, Board, Color, Illegal, Outcome, Path, Pieces, Position, setup};
use crate::dispatch;

/// What many links have in common.
#[derive(Debug)]
struct Origin {
    board: Arc<Board>,
    /// The third repetitions that the turns up to these links forbid.
    bans: Bans,
}

/// How a link was reached from the one before it.
#[derive(Clone, Copy, Debug)]
enum Arrival {
    /// All the steps of that link's turn.
    Turn(Path),
    /// A position does not hold the order of its set-up, so each placement has a link.
    Placement(Action),
}

/// The start of a turn.
#[derive(Debug)]
struct Link {
    origin: Arc<Origin>,
    /// `None` for the turn that the origin's board is in.
    earlier: Option<(Arc<Link>, Arrival)>,
    start: Pieces,
    side: Color,
    /// The moves finished before this turn.
    ply: u32,
    /// The starts of this link and of those before it, back to the last capture.
    filter: Bloom,
}

impl Link {
    /// This link and those before it.
    fn lineage(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |link| link.earlier.as_ref().map(|(link, _)| &**link))
    }

    /// Whether a turn has begun at `position` before, up to this link.
    #[inline(always)]
    fn has_seen(&self, position: &Position) -> bool {
        let (pieces, side) = (position.pieces(), position.side());
        let is_linked = || {
            let count = pieces.occupied().count_ones();
            let recent = self.lineage().take_while(|it| it.start.occupied().count_ones() == count);
            { recent }.any(|link| link.side == side && link.start == *pieces)
        };
        self.filter.may_contain(Bloom::bits_of(pieces)) && is_linked()
            || self.origin.board.state().history().has_seen(position)
    }

    /// The link after `earlier`, for the turn that `position` is in.
    fn after(earlier: &Arc<Self>, arrival: Arrival, position: &Position) -> Arc<Self> {
        let (start, side) = (*position.start(), position.side());
        let is_capture = start.occupied().count_ones() != earlier.start.occupied().count_ones();
        let mut filter = if is_capture { Bloom::default() } else { earlier.filter };
        filter.insert(Bloom::bits_of(&start));
        let mut origin = Arc::clone(&earlier.origin);
        if position.is_repeated() || is_capture && !origin.bans.is_empty() {
            let mut bans = if is_capture { Bans::default() } else { origin.bans.clone() };
            bans.push(position);
            origin = Arc::new(Origin { board: Arc::clone(&origin.board), bans });
        }
        let ply = earlier.ply + u32::from(side != earlier.side);
        let earlier = Some((Arc::clone(earlier), arrival));
        Arc::new(Self { origin, earlier, start, side, ply, filter })
    }
}

impl Drop for Link {
    /// Frees a long game in a loop, where recursion would overflow the stack.
    fn drop(&mut self) {
        let mut earlier = self.earlier.take();
        while let Some(mut link) = earlier.and_then(|(link, _)| Arc::into_inner(link)) {
            earlier = link.earlier.take();
        }
    }
}

/// A game with its whole history, which is never changed and is cheap to copy.
///
/// ```
/// use arimaa::rules::{Board, SharedBoard};
///
/// let parent = SharedBoard::new(Board::standard());
/// let action = parent.legal().iter().next().unwrap();
/// assert_eq!(parent.after(action).to_board().actions().last(), Some(&action));
/// assert_eq!(parent.successors().len(), 3353);
/// ```
#[derive(Clone, Debug)]
pub struct SharedBoard {
    position: Position,
    link: Arc<Link>,
    /// The steps that finished the link's turn, or none if `position` is still in that turn.
    finished: Path,
    /// Whether the mover has any bans. Without them, a step does not look at the link.
    has_bans: bool,
    /// The outcome of the origin's board, which a record may have given it.
    verdict: Option<Outcome>,
}

impl SharedBoard {
    pub fn new(board: Board) -> Self {
        let (position, verdict) = (*board.position(), board.state().outcome());
        let (start, side) = (*position.start(), position.side());
        let ply = board.past().plies.saturating_add(board.ply() as u32);
        let bans = board.state().history().bans().clone();
        let origin = Arc::new(Origin { board: Arc::new(board), bans });
        let link = Link { origin, earlier: None, start, side, ply, filter: Bloom::default() };
        Self { verdict, ..Self::at(position, Arc::new(link), Path::EMPTY) }
    }

    #[inline(always)]
    fn at(position: Position, link: Arc<Link>, finished: Path) -> Self {
        let has_bans = !link.origin.bans.of(position.side()).is_empty();
        Self { position, link, finished, has_bans, verdict: None }
    }

    #[inline(always)]
    pub fn position(&self) -> &Position {
        &self.position
    }

    /// The moves finished in its game, with those of its [`Past`](super::Past).
    pub fn ply(&self) -> u32 {
        self.link.ply + u32::from(!self.finished.is_empty())
    }

    /// The boards on which the mover may not end this turn, in the mover's frame.
    #[inline(always)]
    pub fn banned(&self) -> &[Pieces] {
        if self.has_bans { self.link.origin.bans.of(self.position.side()) } else { &[] }
    }

    /// The legal actions and the outcome, as [`Position::judge`] gives them.
    #[inline(always)]
    pub fn judge(&self) -> (ActionSet, Option<Outcome>) {
        match self.verdict {
            None => self.position.judge(self.banned()),
            verdict => (ActionSet::EMPTY, verdict),
        }
    }

    #[inline(always)]
    pub fn legal(&self) -> ActionSet {
        self.judge().0
    }

    #[inline(always)]
    pub fn outcome(&self) -> Option<Outcome> {
        self.judge().1
    }

    #[inline(always)]
    pub fn check(&self, action: Action) -> Result<(), Illegal> {
        match self.judge() {
            (legal, _) if legal.contains(action) => Ok(()),
            (_, Some(outcome)) => Err(Illegal::GameOver(outcome)),
            (_, None) => Err(self.position.why_illegal(action, self.banned())),
        }
    }

    /// The link of the turn that the position is in.
    #[inline(always)]
    fn own_link(&self) -> Arc<Link> {
        match self.finished.is_empty() {
            true => Arc::clone(&self.link),
            false => Link::after(&self.link, Arrival::Turn(self.finished), &self.position),
        }
    }

    /// The board at `next`, which begins the turn after the one that these steps finished.
    #[inline(always)]
    fn beginning(mut next: Position, link: Arc<Link>, finished: Path) -> Self {
        next.set_repeated(link.has_seen(&next));
        Self::at(next, link, finished)
    }

    /// The board after a legal action.
    #[inline(always)]
    pub fn after(&self, action: Action) -> Self {
        let next = self.position.after(action);
        if self.position.in_setup() {
            Self::at(next, Link::after(&self.link, Arrival::Placement(action), &next), Path::EMPTY)
        } else if next.used() > 0 {
            Self { position: next, link: Arc::clone(&self.link), ..*self }
        } else {
            let path = self.position.path();
            Self::beginning(next, self.own_link(), action.step().map_or(path, |s| path.then(s)))
        }
    }

    /// The board after each of [`Board::legal_moves`], in that order.
    pub fn successors(&self) -> Vec<Self> {
        let position = &self.position;
        if self.outcome().is_some() {
            return Vec::new();
        } else if position.in_setup() {
            let finish = |n| setup::nth(position, n).iter().fold(self.clone(), |b, &a| b.after(a));
            return (0..setup::count(position)).map(finish).collect();
        }
        let (link, opponent) = (self.own_link(), !position.side());
        super::turns::with_ends(position, self.banned(), |ends| {
            let mut boards = Vec::with_capacity(ends.count());
            dispatch!(|| ends.for_each(
                #[inline(always)]
                |rest, end| {
                    let next = Position::new(end.turned(), opponent);
                    let finished = position.path().followed_by(rest);
                    boards.push(Self::beginning(next, Arc::clone(&link), finished));
                }
            ));
            boards
        })
    }

    /// The board that this one's history begins with. Boards that share it give the same address.
    pub fn origin(&self) -> &Arc<Board> {
        &self.link.origin.board
    }

    /// The actions that lead here from the [origin](Self::origin).
    pub fn actions(&self) -> Vec<Action> {
        let last = (!self.finished.is_empty()).then_some(Arrival::Turn(self.finished));
        let linked = self.link.lineage().filter_map(|link| Some(link.earlier.as_ref()?.1));
        // Latest first.
        let mut actions: Vec<_> = self.position.path().steps().rev().map(Action::from).collect();
        for arrival in last.into_iter().chain(linked) {
            match arrival {
                Arrival::Placement(action) => actions.push(action),
                Arrival::Turn(path) => {
                    actions.extend((path.len() < 4).then_some(Action::END_TURN));
                    actions.extend(path.steps().rev().map(Action::from));
                }
            }
        }
        actions.truncate(actions.len() - self.origin().position().path().len());
        actions.reverse();
        actions
    }

    pub fn to_board(&self) -> Board {
        self.origin().continued(&self.actions())
    }
}
