"""A curve as inline SVG."""

from xml.etree.ElementTree import Element, SubElement

from hippo.eval.results import Curve, Point

_WIDTH, _HEIGHT = 520, 330
_LEFT, _RIGHT, _TOP, _BOTTOM = 58, 500, 16, 284
_TICKS = (0, 0.25, 0.5, 0.75, 1)


def plot(curve: Curve) -> Element:
    about = f"{curve.y_name} against {curve.x_name}. Today: {_words(curve, curve.today)}"
    svg = Element("svg", {"viewBox": f"0 0 {_WIDTH} {_HEIGHT}", "role": "img", "aria-label": about})
    for tick in _TICKS:
        _shape(svg, "line", "grid", x1=_LEFT, x2=_RIGHT, y1=_y(tick), y2=_y(tick))
        _shape(svg, "text", "end", x=_LEFT - 8, y=_y(tick) + 4).text = f"{tick:.0%}"
        _shape(svg, "text", "middle", x=_x(tick), y=_BOTTOM + 18).text = _across(curve, tick)
    _shape(svg, "text", "middle axis", x=_x(0.5), y=_HEIGHT - 6).text = curve.x_name
    _shape(svg, "text", "middle axis", x=-_y(0.5), y=14, transform="rotate(-90)").text = curve.y_name
    line = sorted([*curve.points, curve.today])
    _shape(svg, "polyline", "curve", points=" ".join(f"{_x(point.x)},{_y(point.y)}" for point in line))
    for point in curve.points:
        marker = _shape(svg, "circle", "point", cx=_x(point.x), cy=_y(point.y), r=5)
        SubElement(marker, "title").text = _words(curve, point)
    today = curve.today
    marker = _shape(svg, "circle", "today", cx=_x(today.x), cy=_y(today.y), r=6)
    SubElement(marker, "title").text = _words(curve, today)
    side, shift = ("end", -12) if today.x > 0.7 else ("start", 12)
    height = _y(today.y) + (22 if today.y > 0.9 else -12)
    _shape(svg, "text", f"{side} mark", x=_x(today.x) + shift, y=height).text = f"today's floor, {today.floor:.2f}"
    return svg


def _across(curve: Curve, value: float) -> str:
    return f"{value:.2f}" if curve.x_name == "floor" else f"{value:.0%}"


def _words(curve: Curve, point: Point) -> str:
    across = "" if curve.x_name == "floor" else f"{curve.x_name} {point.x:.0%}, "
    return f"floor {point.floor:.2f}: {across}{curve.y_name} {point.y:.0%}"


def _x(share: float) -> float:
    return round(_LEFT + share * (_RIGHT - _LEFT), 1)


def _y(share: float) -> float:
    return round(_BOTTOM - share * (_BOTTOM - _TOP), 1)


def _shape(parent: Element, tag: str, classes: str, **attributes: object) -> Element:
    return SubElement(parent, tag, {"class": classes, **{name: str(value) for name, value in attributes.items()}})
