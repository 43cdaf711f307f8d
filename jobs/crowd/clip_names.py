"""Finds a character's clips for the presets, by the words in their names."""

from collections.abc import Sequence
from typing import NamedTuple

from bpy.types import Action, Object

from ...bridge.data import objects
from ...solvers.rig import names
from ...solvers.rig.names import Words
from . import clips


def _words(text: str) -> Words:
    return tuple(text.split())


_IDLE = _words("idle wait waiting 待機 立ち アイドル")
_SIT = _words("sit sitting seated 座 着席")
_WEAPON = _words(
    "sword blade katana axe spear staff wand mace club knife dagger weapon 剣 刀 槍 斧 杖 武器"
)
_BARE = _words("unarmed punch punching jab kick kicking boxing パンチ キック 殴 蹴 素手")
_FIGHT = _words("fight fighting combat battle melee 戦闘")
_ARMED_ATTACK = _words("attack slash slice stab stabbing chop strike thrust 攻撃 アタック 斬 突き")
_ATTACK = _ARMED_ATTACK + _BARE[1:-1]
_HIT = _words(
    "hit hurt damage damaged impact react reaction flinch receive receiving taking"
    " 被弾 被ダメ ダメージ やられ のけぞ 怯 ヒット"
)
_DEATH = _words("death die dying dead killed knockout knocked ko 死 倒れ ダウン")
_CHEER = _words(
    "cheer cheering clap clapping applause applaud rallying yell"
    " 歓声 応援 声援 拍手 万歳 バンザイ 喜"
)
_VICTORY = _words("victory win 勝利")
_CHANGE = _words("enter exit start stop end land to up standup down pose turn")
"""Words of clips that lead from one stance to another."""
_ELSEWHERE = _words(
    "jump jumping air swim swimming fly flying crouch crouching kneel kneeling lie lying laying"
    " prone sleep sleeping climb hanging ジャンプ しゃが 寝 泳"
)
_TRAVEL = _words("walk walking run running strafe 歩 走")
_BUSY = _words("block ranged shoot aim aiming pistol rifle gun bow spell torch shield guard 構え")
_FALLING = _words("fall falling 転倒")


class Use(NamedTuple):
    """What a preset wants clips for."""

    wanted: Sequence[Sequence[Words]]
    """Ways to name one, from the best. A name must have a word of each group."""
    unwanted: Words
    most: int
    worse: Words = ()
    """Words of clips that are taken only if there are no others."""
    loops: bool = True


_STANDING = _ELSEWHERE + _SIT + _TRAVEL
USES = {
    "guard": Use(
        [[_words("guard stance 構え ガード")], [_IDLE, _FIGHT], [_IDLE, _WEAPON + _BARE]],
        _STANDING + _CHANGE + _HIT + _ARMED_ATTACK,
        1,
    ),
    "attack": Use(
        [[_ATTACK]],
        _STANDING + _HIT + _DEATH + _IDLE + _words("enter exit pose ranged"),
        3,
        _words("rm block spin spinning combo dualwield kick キック 蹴"),
        loops=False,
    ),
    "hit": Use([[_HIT]], _STANDING + _DEATH + _IDLE, 2, _words("block rm back"), loops=False),
    "fall": Use(
        [[_DEATH], [_FALLING]], _ELSEWHERE + _SIT + _IDLE + _words("pose loop up"), 2, loops=False
    ),
    "victory": Use([[_VICTORY + _CHEER]], _STANDING, 2, _words("clap clapping 拍手")),
    "idle": Use(
        [[_IDLE]], _STANDING + _CHANGE + _BUSY + _WEAPON + _FIGHT + _FALLING + _HIT + _DEATH, 4
    ),
    "cheer": Use(
        [[_CHEER], [_VICTORY + _words("wave waving 手を振")], [_words("dance dancing 踊 ダンス")]],
        _STANDING,
        3,
    ),
    "sit": Use([[_SIT]], _CHANGE + _CHEER + _VICTORY, 3, _words("floor ground 床")),
    "sit_cheer": Use([[_SIT, _CHEER + _VICTORY]], _CHANGE, 3),
    "flee": Use(
        [[_words("panic flee fleeing 逃 パニック")], [_words("scared"), _TRAVEL]],
        _IDLE + _CHANGE,
        3,
    ),
    "march": Use(
        [[_words("march marching 行進")], [_words("formal"), _TRAVEL]], _IDLE + _CHANGE, 1
    ),
}
_SHORTEST_LOOP = 0.5


def find(obj: Object, uses: Sequence[str], fps: float) -> dict[str, list[Action]]:
    """The character's clips for each of those keys of `USES`."""
    own = clips.own(obj)
    # A word that all have is the character's name, or the library's.
    shared = (
        set.intersection(*(set(names.words(each.name)) for each in own)) if len(own) > 3 else ()
    )
    titles = {
        each: " ".join(word for word in names.words(each.name) if word not in shared)
        for each in own
    }
    is_armed = any(names.says(each.name, _WEAPON) for each in objects.descendants(obj))
    unfit = _BARE if is_armed else _WEAPON
    found = {use: _found(titles, USES[use], unfit, fps) for use in uses}
    if "guard" in found and (attacks := found.get("attack")):
        # One that punches has no sword's stance, and one with a sword does not box.
        for kind, other in ((_BARE, _WEAPON), (_WEAPON, _BARE)):
            if all(names.says(titles[each], kind) for each in attacks):
                guard = USES["guard"]._replace(unwanted=USES["guard"].unwanted + other)
                found["guard"] = _found(titles, guard, unfit, fps)
    return found


def _found(titles: dict[Action, str], use: Use, unfit: Words, fps: float) -> list[Action]:
    def rank(action: Action) -> tuple[bool, bool]:
        return names.says(titles[action], use.worse), names.says(titles[action], unfit)

    shortest = _SHORTEST_LOOP * fps if use.loops else 1
    allowed = [
        action
        for action, title in titles.items()
        if not names.says(title, use.unwanted)
        if action.frame_range[1] - action.frame_range[0] >= shortest
    ]
    for groups in use.wanted:
        if named := [
            one for one in allowed if all(names.says(titles[one], each) for each in groups)
        ]:
            best = (each for each in named if rank(each) == min(map(rank, named)))
            return sorted(best, key=lambda each: (len(titles[each].split()), each.name))[: use.most]
    return []
