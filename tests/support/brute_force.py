"""Answers found by playing every legal move, to check the solvers' against."""

from helpers import played


def _wins_in_one(board):
    return bool(board.forced_win(1))


def _can_defend(board, tried):
    """`tried` are the replies that have worked elsewhere, which usually work again."""
    side, moves = board.to_move, board.legal_moves()
    for candidates in [move for move in tried if move in moves], moves:
        for move in candidates:
            end = played(board.copy(), move)
            if (end.outcome().winner == side) if end.outcome() else not _wins_in_one(end):
                tried[:] = [move, *(other for other in tried[:7] if other != move)]
                return True
    return False


def solutions(board, kind):
    """The moves that solve a puzzle. Of the solvers, it trusts only that for a win in one turn."""
    side, tried = board.to_move, []

    def solves(move):
        captures = any(step.captured and step.captured.color != side for step in move.steps)
        end = played(board.copy(), move)
        if end.outcome():
            return end.outcome().winner == side
        if kind == "win in two":
            return not _can_defend(end, tried)
        return (kind == "defence" or (kind == "capture" and captures)) and not _wins_in_one(end)

    return list(filter(solves, board.legal_moves()))
