"""The models that the server knows, and how their rules differ."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Model:
    context_window: int = 1_000_000
    max_output: int = 128_000
    min_cache_tokens: int = 512
    max_images: int = 600
    thinks_by_default: bool = True
    thinking_types: tuple[str, ...] = ("adaptive",)
    takes_effort: bool = True
    takes_sampling: bool = False
    takes_prefill: bool = False
    takes_forced_tool: bool = False


_V5 = Model(takes_forced_tool=True, min_cache_tokens=1024, thinking_types=("adaptive", "disabled"))
_V4_7 = replace(_V5, thinks_by_default=False)
_V4_6 = replace(
    _V4_7,
    takes_sampling=True,
    thinking_types=("adaptive", "disabled", "enabled"),
    min_cache_tokens=4096,
)
_V4_5 = replace(
    _V4_6,
    takes_prefill=True,
    context_window=200_000,
    max_output=64_000,
    max_images=100,
    thinking_types=("disabled", "enabled"),
)

MODELS = {
    f"claude-{name}": model
    for names, model in [
        ("opus-5-6 opus-5-5 fable-5-2 mythos-5-2 fable-5-1 mythos-5-1", Model()),
        ("sonnet-5-6 sonnet-5-5", Model(thinking_types=("adaptive", "between_tools"))),
        ("haiku-5-5", Model(thinking_types=("adaptive", "disabled"))),
        ("opus-5 sonnet-5 fable-5 mythos-5", _V5),
        ("opus-4-8 opus-4-7", _V4_7),
        ("opus-4-6", _V4_6),
        ("sonnet-4-6", replace(_V4_6, min_cache_tokens=1024)),
        ("opus-4-5 opus-4-5-20251101", _V4_5),
        ("haiku-4-5 haiku-4-5-20251001", replace(_V4_5, takes_effort=False)),
    ]
    for name in names.split()
}
