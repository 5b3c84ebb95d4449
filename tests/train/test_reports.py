from arimaa._train import reports

POINTS = [
    reports.Point(0.5, 0.01, 100, 9000, 2.5, 0.9, 40.0, -120.0, 10, 0.3, None),
    reports.Point(1.5, 0.03, 300, 27000, 2.25, 0.8, 38.0, 85.0, 10, 0.6, 0.8),
]


def test_the_log_gains_columns_and_updates_the_row_of_the_same_round():
    log = reports.with_row(b"", {"round": 1, "teacher": "self", "minutes": 1 / 3})
    log = reports.with_row(log, {"round": 2, "teacher": "self", "a, b": 0.5})
    log = reports.with_row(log, {"round": 2, "elo": 85.0})
    assert reports.is_own_log(log)
    assert log.decode().splitlines() == [
        'round,teacher,minutes,core_hours,"a, b",elo',
        "1,self,0.333333,,,",
        "2,self,,,0.5,85.0",
    ]


def test_a_curve_is_the_runs_own_if_it_is_short_but_not_if_it_was_edited(tmp_path):
    path = tmp_path / "curve.csv"
    path.write_bytes(reports.as_csv(POINTS[:1]).encode())
    assert reports.is_own_curve(path, POINTS)
    path.write_bytes(reports.as_csv(POINTS).replace("-120", "120").encode())
    assert not reports.is_own_curve(path, POINTS)


def test_the_chart_leaves_out_a_loss_that_the_learner_does_not_report():
    chart = reports.as_svg([point._replace(value_loss=float("nan")) for point in POINTS])
    assert chart.count("<circle") == 3 * len(POINTS)
    assert reports.as_svg(POINTS).count("<circle") == 4 * len(POINTS)
