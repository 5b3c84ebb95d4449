from arimaa._cli.main import main


def test_the_command_counts_what_it_played(tmp_path, capsys):
    line = ["self-play", "--out", str(tmp_path), "--seed", "1", "--simulations", "0", "--games"]
    for games, played in [(3, 3), (3, 0), (5, 2)]:
        assert main([*line, str(games)]) == 0
        assert f"played {played} games; {tmp_path} holds {games} games" in capsys.readouterr().out
    assert main([*line, "5", "--max-turns", "9"]) == 1
    assert "max_turns 400, not 9" in capsys.readouterr().err


def test_a_drawn_seed_is_printed_and_resumes_the_run(tmp_path, capsys):
    line = ["self-play", "--out", str(tmp_path), "--simulations", "0", "--games"]
    assert main([*line, "2"]) == 0
    option = capsys.readouterr().err.partition("to resume this run, add ")[2].split()
    assert main([*line, "3", *option]) == 0
    printed = capsys.readouterr()
    assert (f"played 1 games; {tmp_path} holds 3 games" in printed.out, printed.err) == (True, "")
