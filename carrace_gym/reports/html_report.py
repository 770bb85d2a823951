"""A comparison as one HTML page that needs no other file."""

from collections.abc import Mapping, Sequence
from html import escape

from carrace_gym.reports import comparison_tables, plots
from carrace_gym.reports.clips import Clip, excerpt, script_data
from carrace_gym.reports.comparison_tables import Summary, overall_name
from carrace_gym.reports.curves import Curve
from carrace_gym.reports.page_parts import folded, picture, report_page, section
from carrace_gym.reports.tables import shown

_LEVEL = 0.05
_TERMS = {
    "±": "A 95% interval. It covers the luck of the races, and not that of an agent's training.",
    "Solo, v": "Solo is the mean score with no other car. Each column v NAME is the mean score "
    "against that scripted driver.",
    "µs": "The microseconds that an agent takes for one decision.",
    "Pareto": "1, plus the number of agents that are at least as good in both score and time, and "
    "better in one.",
}
_ROUND_ROBIN_TERMS = {
    "Rating": "Strength from the races won in the round robin, on Elo's scale with a mean of 0. A "
    "lead of 400 means odds of ten to one.",
    "Won, drawn, lost": "In the round robin these count matches, and in a match races. A match is "
    "drawn unless its lead is significant.",
    "For, against": "The sums over an agent's matches of its mean score, and of its opponents'.",
}
_P = "The chance of a lead this large between equal agents, adjusted for the number of pairs."


def html_report(
    summary: Summary,
    clips: Mapping[str, Clip],
    curves: Sequence[Curve] = (),
    measure: str = "competition",
) -> str:
    parts = _lead(summary) if summary["agents"] else ["<h1>Every entry has forfeited</h1>"]
    if summary["forfeits"]:
        parts.append(section(comparison_tables.forfeit_table(summary)))
    if summary["agents"]:
        parts += [*_results(summary, curves, measure), *_races(clips), *_terms(summary)]
    return report_page("carrace-gym comparison", parts, summary["versions"])


def _lead(summary: Summary) -> list[str]:
    """Who is best, and a bar for each agent."""
    (best, *others), overall = summary["agents"], overall_name(summary)
    headline = f"{best['name']} scores {shown(best['competition_score'])}"
    sentences = [f"The bars show each agent's {overall}: {_overall_meaning(summary)}"]
    if others:
        gap, second = summary["differences"][0], others[0]["name"]
        is_clear = gap["p_value"] < _LEVEL
        headline = (
            f"{best['name']} scores highest"
            if is_clear
            else f"{best['name']} and {second} are too close to call"
        )
        sentences.insert(0, f"{best['name']} leads {second} by {shown(gap['lead'])} points.")
    if placings := summary.get("placings"):
        top = max(placings, key=lambda placing: placing["rating"])
        sentences.append(
            f"Head to head, {top['name']} has the highest Rating, {top['rating']:.0f}."
        )
    means = [agent["competition_score"]["mean"] for agent in summary["agents"]]
    low, high = min(0, *means), max(0, *means)
    percent = 100 / (high - low or 1)
    bars = "".join(
        f'<span>{escape(agent["name"])}</span><span><i class="{"below" * (mean < 0)}" style="'
        f'margin-left: {(min(mean, 0) - low) * percent:.1f}%; width: {abs(mean) * percent:.1f}%">'
        f"</i></span><b>{shown(agent['competition_score'])}</b>"
        for agent, mean in zip(summary["agents"], means, strict=True)
    )
    return [
        f"<h1>{escape(headline)}</h1><p>{escape(' '.join(sentences))}</p>",
        f'<div class="bars">{bars}</div>',
    ]


def _overall_meaning(summary: Summary) -> str:
    if summary.get("circuits"):
        return (
            "the mean of its scores alone and against follower. A point is 20 m of progress, and "
            "any penalties are taken off."
        )
    return (
        "the mean of its scores alone and against two scripted drivers, sensible and combined. A "
        "point is a waypoint that it reached first."
    )


def _results(summary: Summary, curves: Sequence[Curve], measure: str) -> list[str]:
    parts = [section(comparison_tables.score_table(summary))]
    if summary["differences"]:
        parts.append(folded(comparison_tables.difference_table(summary)))
    if summary.get("matches"):
        parts.append(section(comparison_tables.placing_table(summary)))
        parts += [folded(comparison_tables.match_table(summary)), _matrix(summary)]
    if curves:
        parts.append(
            picture("Learning curves", lambda narrow: plots.curve_plot(curves, measure, narrow))
        )
    return [
        *parts,
        picture("Score against cost", lambda narrow: plots.pareto_plot(summary, narrow)),
    ]


def _matrix(summary: Summary) -> str:
    """As text, which stays readable however many agents there are."""
    names, leads = comparison_tables.lead_matrix(summary)
    most = max(1.0, *(abs(match["lead"]["mean"]) for match in summary["matches"]))

    def cell(lead: float) -> str:
        colour = f"{'37 99 235' if lead > 0 else '220 38 38'} / {0.5 * abs(lead) / most:.2f}"
        return (
            f'<td style="background: rgb({colour})">{lead:+z.1f}</td>'
            if lead == lead
            else "<td></td>"
        )

    header = "".join(f"<th>{number}</th>" for number in range(1, len(names) + 1))
    rows = "".join(
        f"<tr><th>{number}. {escape(name)}</th>{''.join(map(cell, row))}</tr>"
        for number, (name, row) in enumerate(zip(names, leads, strict=True), 1)
    )
    return (
        "<h2>Head to head</h2><p>The mean lead, in points, of the row over the agent with the "
        'column\'s number.</p><div><table class="matrix">'
        f"<thead><tr><th></th>{header}</tr></thead>{rows}</table></div>"
    )


def _races(clips: Mapping[str, Clip]) -> list[str]:
    named = [
        excerpt(clip) | {"cars": [clip["cars"][0] | {"name": name}]} for name, clip in clips.items()
    ]
    return [
        "<h2>How they drive</h2><p>Each agent's path at the start of the first solo race, with its "
        'score by then. Press Play to watch it.</p><div class="races"></div>',
        f"<script>for (const clip of {script_data(named)}) new Player(document.querySelector"
        '(".races").appendChild(document.createElement("div")), clip);</script>',
    ]


def _terms(summary: Summary) -> list[str]:
    meaning = _overall_meaning(summary)
    terms = {overall_name(summary): f"For each agent, {meaning}", **_TERMS}
    terms |= _ROUND_ROBIN_TERMS if summary.get("matches") else {}
    terms |= {"p": _P} if summary["differences"] else {}
    entries = "".join(
        f"<dt>{escape(term)}</dt><dd>{escape(text)}</dd>" for term, text in terms.items()
    )
    return [f"<h2>Terms</h2><dl>{entries}</dl>"]
