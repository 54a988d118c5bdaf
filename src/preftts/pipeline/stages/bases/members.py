"""A pool's stored scores as the groups that strategies take."""

from collections.abc import Iterator, Mapping, Sequence

from preftts.pipeline.stage import ScoresNode
from preftts.pipeline.store import formats
from preftts.preference.groups import Group, Member, Origin, grouped, member_id
from preftts.preference.rule import PairRule
from preftts.preference.scored_rows import parse_member
from preftts.scoring.metrics.built_in import NV_CER
from preftts.text.alignment import align


def scored_groups(
    scores: Mapping[Origin, Sequence[ScoresNode]], rule: PairRule, first: int | None
) -> list[Group]:
    """`first` keeps so many of each prompt's candidates, as if only those had been sampled."""

    def members(origin: Origin) -> Iterator[Member]:
        for row in formats.read_rows(scores[origin], "scores"):
            if first and origin == "synthetic" and int(row["id"].rpartition("#")[2]) >= first:
                continue
            row |= {"id": member_id(origin, row["id"], row["prompt_id"]), "origin": origin}
            if rule.w_nv != 1:
                row[NV_CER.name] = align(row["said"], row["heard"], rule.w_nv).rate
            yield parse_member(row, rule)

    return grouped(member for origin in scores for member in members(origin))
