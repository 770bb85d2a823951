"""All HTML comes from the files in templates/, which escape every value unless they say `safe`."""

import base64
import io
from typing import TYPE_CHECKING

import jinja2

from carrace_gym.reports.clips import player_code, script_data

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def _image_url(figure: "Figure") -> str:
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=192, metadata={"Software": None})
    return f"data:image/png;base64,{base64.b64encode(image.getvalue()).decode()}"


_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("carrace_gym.reports"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.globals.update(image_url=_image_url, player_code=player_code, script_data=script_data)


def page(template: str, **values: object) -> str:
    return _TEMPLATES.get_template(template).render(values)
