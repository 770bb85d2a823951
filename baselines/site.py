"""Build the manual into site/, with Sphinx: python -m baselines.site

The pages in docs/ are plain Markdown, which also reads well in the repository. This fills in what
only the site has: replays, the pages that come from the code, and files from outside docs/.
"""

import contextlib
import enum
import inspect
import io
import os
import re
import shlex
import shutil
import sys
import tempfile
from pathlib import Path

from sphinx.cmd.build import build_main

import carrace_gym
from baselines.benchmark.tables import pictured
from carrace_gym.cli import main, make_app
from carrace_gym.reports import plots

ROOT = Path(__file__).resolve().parents[1]
DOCS, SITE = ROOT / "docs", ROOT / "site"
_LINK = re.compile(r"(?<=\]\()(?!https?:|#)[^)#]+")
_MARK = re.compile(r"<!-- (watch|search|api|commands|install):? ?(.*?) ?-->")
_BENCHMARK_PLOT = re.compile(r"!\[.*\]\(.*/benchmark-(\w+)\.png\)")
_LANGUAGES = {".py": "python", ".toml": "toml", "": "text"}  # shown as pages; others are downloads
_CONTENTS = {
    "": ["first-hour"],
    "Guides": [
        f"guides/{name}"
        for name in (
            *("stable-baselines3", "your-own-reward", "benchmark", "circuits", "pixels"),
            *("class-tournament", "evolve", "compare", "opponents", "scale-out"),
        )
    ],
    "Environments": ["envs/index", "envs/CarRace-v0", "envs/CarRace*", "envs/mo-*", "envs/options"],
    "Results": ["results/*"],
    "The papers": ["papers/index", "papers/*"],
    "Reference": ["reference/*", "repository/CHANGELOG"],
}


def _place(path: Path) -> Path:
    """Where a file of the repository is among the site's sources."""
    if path.is_relative_to(DOCS):
        return path.relative_to(DOCS)
    return Path("repository", f"{path.relative_to(ROOT)}{'.md' * (path.suffix in _LANGUAGES)}")


def _directive(name: str, content: str) -> str:
    return f"```{{{name}}}\n{content}\n```"


def _api() -> str:
    """The public names, and the classes of what they give back."""
    public = {name: getattr(carrace_gym, name) for name in carrace_gym.__all__}
    # For another name of a class, Sphinx says only whose alias it is.
    public |= {each.__name__: each for each in public.values() if inspect.isclass(each)}
    for function in list(filter(inspect.isfunction, public.values())):
        given = function.__annotations__["return"]
        if inspect.isclass(given) and given.__module__.startswith("carrace_gym"):
            public[given.__name__] = given
    lines = [
        f".. auto{'class' if inspect.isclass(public[name]) else 'function'}:: "
        f"{'carrace_gym' if name in carrace_gym.__all__ else public[name].__module__}.{name}"
        + ("\n   :undoc-members:" if isinstance(public[name], enum.EnumType) else "")
        for name in sorted(public, key=str.lower)
    ]
    figures = _directive("eval-rst", ".. automodule:: carrace_gym.figures")
    return "\n\n".join([_directive("eval-rst", "\n\n".join(lines)), "## Figures", figures])


def _commands() -> str:
    """The options of a race are the same for every command, so they are listed once."""
    text = make_app().generate_docs(heading_level=1)
    text = text[text.index("## carrace ") :]
    options = re.findall(r"\*\*Race options\*\*:\n\n(.*?)\n\n", text, re.DOTALL)[0]
    text = text.replace(f":\n\n{options}", ": [see below](#race-options).")
    return f"{text}\n\n## Race options\n\n{options}"


def _install() -> str:
    """The README's section, which lists the extras."""
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    return str(re.findall(r"^## Install\n.*?(?=^## )", readme, re.DOTALL | re.MULTILINE)[0])


def _page(source: Path, staging: Path, linked: list[Path]) -> str:
    """A page as Sphinx is to read it. The files that it links to are added to `linked`."""

    def link(match: re.Match[str]) -> str:
        linked.append(target := (source.parent / match[0]).resolve())
        return Path(os.path.relpath(_place(target), _place(source).parent)).as_posix()

    def fill(match: re.Match[str]) -> str:
        if match[1] == "search":  # the search ranks a page first for its main index entries
            return _directive("eval-rst", f".. index:: !{match[2].replace(', ', ', !')}")
        if match[1] != "watch":
            return {"api": _api, "commands": _commands, "install": _install}[match[1]]()
        place = _place(source).with_name(f"{source.stem}-{match.start()}.html")
        arguments = ["watch", *shlex.split(match[2]), "--out", str(staging / "replays" / place)]
        with contextlib.redirect_stdout(io.StringIO()):
            if main(arguments):
                raise ValueError(f"carrace {shlex.join(arguments)} failed.")
        return f'<iframe title="A replay" loading="lazy" src="{place.name}"></iframe>'

    def with_narrow_form(match: re.Match[str]) -> str:
        """On a phone, the labels of panels that are side by side would shrink to nothing."""
        place, (_, draw) = (
            _place(source).with_name(f"{match[1]}.png"),
            plots.BENCHMARK_PLOTS[match[1]],
        )
        figure = draw(list(pictured().rankings.values()), narrow=True)
        plots.write_plot(figure, staging / "replays" / place, dpi=192)
        narrow = f'<source media="(max-width: 46em)" srcset="{place.name} 2x">'
        return f"<picture>{narrow}{match[0]}</picture>"

    text = _MARK.sub(fill, _LINK.sub(link, source.read_text(encoding="utf-8")))
    text = _BENCHMARK_PLOT.sub(with_narrow_form, text)
    for caption, pages in _CONTENTS.items() if source == DOCS / "index.md" else ():
        options = [":hidden:", ":glob:", *[f":caption: {caption}"] * bool(caption)]
        text += "\n" + _directive("toctree", "\n".join([*options, "", *pages])) + "\n"
    return text


def _stage(staging: Path) -> None:
    shutil.copytree(DOCS, staging, dirs_exist_ok=True)
    sources = sorted(DOCS.rglob("*.md"))
    for done, source in enumerate(sources):  # the list grows as pages link to more
        if source in sources[:done]:
            continue
        (place := staging / _place(source)).parent.mkdir(parents=True, exist_ok=True)
        if source.suffix == ".md":
            place.write_text(_page(source, staging, sources), encoding="utf-8")
        elif language := _LANGUAGES.get(source.suffix):
            code = source.read_text(encoding="utf-8")
            place.write_text(f"# {source.name}\n\n````{language}\n{code}````\n", encoding="utf-8")
        else:
            shutil.copy(source, place)


def build() -> int:
    """A broken link, like any other warning, is a failure."""
    shutil.rmtree(SITE, ignore_errors=True)
    with tempfile.TemporaryDirectory() as folder:
        _stage(staging := Path(folder, "manual"))
        options = ["--quiet", "--fail-on-warning", "--doctree-dir", f"{folder}/trees"]
        return build_main([*options, str(staging), str(SITE)])


if __name__ == "__main__":
    sys.exit(build())
