import pickle

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from helpers import action, position
from pettingzoo.test import api_test, render_test, seed_test
from release import unpickled

import arimaa
import arimaa.gymnasium
import arimaa.pettingzoo

pytestmark = pytest.mark.filterwarnings("ignore:.*([Oo]bservation|illegal action)")


def test_pettingzoo_checks():
    api_test(arimaa.pettingzoo.env(), num_cycles=2000)
    seed_test(arimaa.pettingzoo.env)
    render_test(arimaa.pettingzoo.env)


def test_pettingzoo_turns_views_and_rewards():
    board = position("Rb7 ea5")
    env = arimaa.pettingzoo.env(start=board, render_mode="ansi")
    env.reset()
    theirs = env.observe("player_1")
    assert not theirs["action_mask"].any()
    expected = position("Rb7 ea5", "s").to_numpy(channels_last=True)
    assert np.array_equal(theirs["observation"], expected)
    env.step(action(board, "Rb7n"))
    assert (env.agent_selection, env.render().splitlines()[0]) == ("player_0", "2g Rb7n")
    env.step(arimaa.END_TURN)
    final = {}
    for agent in env.agent_iter():
        final[agent] = env.last()[1:4]
        env.step(None)
    assert final == {"player_0": (1, True, False), "player_1": (-1, True, False)}


def test_pettingzoo_limits_and_illegal_actions():
    env = arimaa.pettingzoo.env(start=arimaa.Board.standard(), max_turns=1)
    for actions, expected in [([8, 272], (0, False, True)), ([0], (-1, True, True))]:
        env.reset()
        for number in actions:
            env.step(number)
        assert env.last()[1:4] == expected
    raw = arimaa.pettingzoo.raw_env()
    raw.reset()
    with pytest.raises(arimaa.IllegalMoveError):
        raw.step(0)


@pytest.mark.parametrize("opponent", [None, arimaa.SearchPlayer(simulations=2)])
def test_gymnasium_checks(opponent):
    check_env(gymnasium.make("Arimaa-v0", opponent=opponent).unwrapped)


@pytest.mark.parametrize("color", [*arimaa.Color, None])
def test_an_agent_against_a_player(color):
    env, agent = gymnasium.make("Arimaa-v0", color=color), arimaa.SearchPlayer()
    observation, info = env.reset(seed=0)
    sides = set()
    for _ in range(8):
        done = False
        while not done:
            board = env.unwrapped.board
            sides.add(board.to_move)
            assert np.array_equal(observation, board.to_numpy())
            assert np.array_equal(env.get_wrapper_attr("action_masks")(), board.action_mask())
            assert np.array_equal(info["action_mask"], board.action_mask())
            observation, reward, done, _, info = env.step(agent.choose([board])[0])
        assert (reward, env.unwrapped.board.outcome().winner) == (1, board.to_move)
        observation, info = env.reset()
    assert sides == ({0, 1} if color is None else {color})


def test_gymnasium_illegal_actions():
    env = gymnasium.make("Arimaa-v0", on_illegal="raise", color=0)
    env.reset()
    with pytest.raises(arimaa.IllegalMoveError, match="gold has to set up"):
        env.step(0)
    assert env.step(256)[1:3] == (0, False)
    env = gymnasium.make("Arimaa-v0")
    env.reset()
    with pytest.warns(UserWarning, match="illegal action"):
        _, reward, terminated, _, info = env.step(0)
    assert (reward, terminated, info["illegal_action"]) == (-1, True, True)


def test_the_vector_environment():
    envs = gymnasium.make_vec(
        "Arimaa-v0",
        16,
        opponent=arimaa.GreedyPlayer(),
        start=position("ra5 Ee2 Ra1 Ch2 Dh3 ch7 dg7"),
        autoreset_mode="SameStep",
    )
    assert isinstance(envs, arimaa.gymnasium.ArimaaVectorEnv)
    assert envs.metadata["autoreset_mode"] == gymnasium.vector.AutoresetMode.SAME_STEP
    envs, rng, rewards = (
        gymnasium.wrappers.vector.RecordEpisodeStatistics(envs),
        np.random.default_rng(0),
        [],
    )
    (first, info), goals = envs.reset(seed=1), 0
    for _ in range(60):
        actions = (rng.random((16, 273)) * info["action_mask"]).argmax(1)
        observations, reward, terminated, truncated, info = envs.step(actions)
        assert observations in envs.observation_space
        assert np.array_equal(reward != 0, terminated)
        assert not truncated.any()
        for game in np.flatnonzero(terminated):
            final, scorer = info["final_obs"][game], (0, 7) if reward[game] > 0 else (6, 0)
            rewards.append(reward[game])
            goals += final[scorer].any()
    assert len(rewards) >= goals > 0.8 * len(rewards) > 40
    assert np.mean(rewards) < -0.5
    assert np.array_equal(envs.reset(seed=1)[0], first)


def random_steps(envs, steps):
    rng, (_, info) = np.random.default_rng(0), envs.reset(seed=0)
    for _ in range(steps):
        *result, info = envs.step(
            (rng.random((envs.num_envs, 273)) * info["action_mask"]).argmax(1)
        )
        yield *result, info


# Gymnasium's wrappers that apply to an array of planes and a discrete action, with their arguments.
WRAPPERS = {
    "ClipReward": (-1, 1),
    "DtypeObservation": (np.float32,),
    "FlattenObservation": (),
    "NormalizeObservation": (),
    "NormalizeReward": (),
    "RecordEpisodeStatistics": (),
    "RescaleObservation": (np.uint8(0), np.uint8(255)),
    "ReshapeObservation": ((24, 64),),
    "TransformReward": (lambda reward: 2 * reward,),
}
VECTOR_WRAPPERS = WRAPPERS | {
    "TransformAction": (lambda actions: actions,),
    "TransformObservation": (lambda planes: 1 - planes,),
}
SINGLE_WRAPPERS = WRAPPERS | {
    "Autoreset": (),
    "DelayObservation": (1,),
    "FrameStackObservation": (2,),
    "TimeLimit": (3,),
}


@pytest.mark.filterwarnings("error:.*illegal action")
@pytest.mark.parametrize("name", VECTOR_WRAPPERS)
def test_the_default_takes_every_vector_wrapper(name):
    start = position("Rb7 ra2")
    plain, inner = (gymnasium.make_vec("Arimaa-v0", 8, start=start, color=0) for _ in "ab")
    wrapped = getattr(gymnasium.wrappers.vector, name)(inner, *VECTOR_WRAPPERS[name])
    ended, endings = np.zeros(8, bool), 0
    for mine, theirs in zip(random_steps(plain, 40), random_steps(wrapped, 40), strict=True):
        observations, reward, terminated, truncated, info = mine
        assert theirs[0] in wrapped.observation_space
        assert np.array_equal(np.sign(reward), np.sign(theirs[1]))
        assert (observations[ended] == start.to_numpy()).all()
        assert not np.any([reward[ended], terminated[ended], truncated[ended]])
        ended, endings = terminated, endings + terminated.sum()
        assert (observations[reward > 0, 0, 7].any(1)).all()
        assert np.array_equal(info["action_mask"].any(1), ~ended)
    assert endings > 20


@pytest.mark.filterwarnings("error:.*illegal action")
@pytest.mark.parametrize("name", SINGLE_WRAPPERS)
def test_the_single_environment_takes_every_wrapper(name):
    inner = gymnasium.make("Arimaa-v0", start=position("Rb7 ra2"), color=0)
    env = getattr(gymnasium.wrappers, name)(inner, *SINGLE_WRAPPERS[name])
    rng, (_, info), endings = np.random.default_rng(0), env.reset(seed=0), 0
    for _ in range(60):
        chosen = (rng.random(273) * info["action_mask"]).argmax()
        observation, _, terminated, truncated, info = env.step(chosen)
        assert observation in env.observation_space
        endings += terminated or truncated
        if (terminated or truncated) and name != "Autoreset":
            _, info = env.reset()
    assert endings > 2


def test_a_pickle_keeps_its_autoreset_mode():
    first = unpickled("v1", "extras.pickle")
    later = arimaa.gymnasium.ArimaaVectorEnv(2, autoreset_mode="SameStep")
    for envs in (first["ArimaaVectorEnv"], later):
        assert pickle.loads(pickle.dumps(envs)).metadata["autoreset_mode"].name == "SAME_STEP"


@pytest.mark.parametrize(("mode", "cuts"), [("SameStep", [4, 9, 14]), ("NextStep", [4, 10])])
def test_max_episode_steps(mode, cuts):
    envs = gymnasium.make_vec("Arimaa-v0", 3, max_episode_steps=5, autoreset_mode=mode)
    for step, (planes, reward, terminated, truncated, info) in enumerate(random_steps(envs, 15)):
        assert (truncated.tolist(), terminated.any(), reward.any()) == ([step in cuts] * 3, 0, 0)
        if step in cuts:
            last = info["final_obs"] if mode == "SameStep" else planes
            assert [each[:6].sum() for each in last] == [5] * 3
    with pytest.raises(ValueError, match="autoreset_mode"):
        gymnasium.make_vec("Arimaa-v0", 3, autoreset_mode="Disabled")


def test_options_of_reset_are_refused():
    single, many = gymnasium.make("Arimaa-v0"), gymnasium.make_vec("Arimaa-v0", 2)
    for env in (single, many, arimaa.pettingzoo.env()):
        env.reset(options={})
        for name in ("start", "reset_mask"):
            with pytest.raises(ValueError, match=f"no options, and got ..{name}"):
                env.reset(options={name: position("Ed4")})
