from tests.fake_api import FakeAPI
from tests.faults.sequences import STEPS, Sequence


def test_every_kind_of_step_keeps_the_invariants(tmp_path, monkeypatch):
    done = set()
    with FakeAPI() as api:
        for name, value in api.env.items():
            monkeypatch.setenv(name, value)
        # A Python judge that earns trust, a model judge, a panel and a recorded judge.
        for seed in (4, 6, 10, 14):
            sequence = Sequence(tmp_path / str(seed) / "workspace", seed, api)
            sequence.play(sequence.random.sample(STEPS, len(STEPS)))
            done |= sequence.tally.keys()
    # Refusals alone would keep every invariant.
    assert done >= {"answer", "gate", "grade", "compare", "report", "audit", "drift", "trusted"}
