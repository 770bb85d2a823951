"""MkDocs's hooks: replays, the pages that come from the code, and files from outside `docs`."""

import contextlib
import inspect
import io
import json
import os
import re
import shlex
import tempfile
from pathlib import Path
from typing import Any

from mkdocs.structure.files import File, Files

import carrace_gym
from carrace_gym.cli import main, make_app

ROOT = Path(__file__).resolve().parents[1]
DOCS = ROOT / "docs"
_LINK = re.compile(r"(?<=\]\()(?!https?:|#)[^)#]+")
_WATCH = re.compile(r"<!-- watch (.+) -->")
_LANGUAGES = {".py": "python", ".toml": "toml", "": "text"}  # shown as pages; others are downloads


def _place(path: Path) -> str:
    """Where a file of the repository is in the site."""
    if path.is_relative_to(DOCS):
        return path.relative_to(DOCS).as_posix()
    return f"repository/{path.relative_to(ROOT).as_posix()}{'.md' * (path.suffix in _LANGUAGES)}"


def _printed(*arguments: str) -> str:
    with contextlib.redirect_stdout(io.StringIO()) as text:
        if main(list(arguments)):
            raise ValueError(f"carrace {shlex.join(arguments)} failed.")
    return text.getvalue()


def _replay(arguments: str) -> str:
    with tempfile.TemporaryDirectory() as folder:
        _printed("watch", *shlex.split(arguments), "--out", f"{folder}/race.html")
        return Path(folder, "race.html").read_text(encoding="utf-8")


def _api() -> str:
    """The public names, and the classes of what they give back."""
    public = {name: getattr(carrace_gym, name) for name in carrace_gym.__all__}
    for function in list(filter(inspect.isfunction, public.values())):
        given = function.__annotations__["return"]
        if inspect.isclass(given) and given.__module__.startswith("carrace_gym"):
            public[given.__name__] = given
    paths = [f"{public[name].__module__}.{name}" for name in sorted(public, key=str.lower)]
    return "\n\n".join(f"::: {path}" for path in [*paths, "carrace_gym.figures"])


def _commands() -> str:
    """The options of a race are the same for every verb, so they are listed once."""
    text = make_app().generate_docs(heading_level=1)
    text = text[text.index("## carrace ") :]
    options = re.findall(r"\*\*Race options\*\*:\n\n(.*?)\n\n", text, re.DOTALL)[0]
    text = text.replace(f":\n\n{options}", ": [see below](#race-options).")
    return f"{text}\n\n## Race options\n\n{options}"


def _search_worker(files: Files) -> str:
    """A page that is opened from disk may not start a worker from a file, but may from text."""
    (worker,) = (each for each in files.javascript_files() if "workers/search" in each.src_uri)
    return (
        'if (location.protocol == "file:") Worker = class extends Worker { constructor() {'
        f"super(URL.createObjectURL(new Blob([{json.dumps(worker.content_string)}]))) }} }}"
    )


def on_files(files: Files, config: Any) -> Files:
    """Rewrite each page, and add each file that a page links to."""
    waiting = [Path(page.abs_src_path or "") for page in files.documentation_pages()]
    seen = set(waiting)

    def add(place: str, content: str | bytes) -> None:
        if earlier := files.get_file_from_path(place):
            files.remove(earlier)
        files.append(File.generated(config, place, content=content))

    def page_of(source: Path) -> str:
        def linked(match: re.Match[str]) -> str:
            target = (source.parent / match[0]).resolve()
            if target not in seen and not target.is_relative_to(DOCS):
                seen.add(target)
                waiting.append(target)
            return Path(os.path.relpath(_place(target), Path(_place(source)).parent)).as_posix()

        def framed(match: re.Match[str]) -> str:
            name = f"{source.stem}-{match.start()}.html"
            add(Path(_place(source)).with_name(name).as_posix(), _replay(match[1]))
            return f'<iframe title="A replay" loading="lazy" src="{name}"></iframe>'

        text = _WATCH.sub(framed, _LINK.sub(linked, source.read_text(encoding="utf-8")))
        for mark, fill in (("<!-- api -->", _api), ("<!-- commands -->", _commands)):
            text = text.replace(mark, fill()) if mark in text else text
        return text

    add("iframe-worker.js", _search_worker(files))
    while waiting:
        source = waiting.pop()
        if source.suffix == ".md":
            add(_place(source), page_of(source))
        elif language := _LANGUAGES.get(source.suffix):
            code = source.read_text(encoding="utf-8")
            add(_place(source), f"# {source.name}\n\n````{language}\n{code}````\n")
        else:
            add(_place(source), source.read_bytes())
    return files
