"""Reading a page as a person does: tables by their captions, and charts by their axes."""

import re

import numpy as np
from bs4 import BeautifulSoup


def words(element):
    return " ".join(element.get_text(" ").split())


class Page:
    def __init__(self, monitor, name="index.html"):
        self.html = BeautifulSoup((monitor.folder / "reports" / name).read_text(), "html.parser")

    def table(self, caption):
        """The first table with this caption: its cells by row, and by their column's first line."""
        table = self._captioned("caption", caption)
        columns = [next(cell.stripped_strings) for cell in table.select("thead th")][1:]
        return {
            next(row.th.stripped_strings): dict(zip(columns, row.select("td"), strict=True))
            for row in table.select("tbody tr")
        }

    def column(self, caption, column):
        return {name: words(row[column]) for name, row in self.table(caption).items()}

    def answers(self):
        return {words(pair.dt): words(pair.dd) for pair in self.html.select("dl.facts div")}

    def chart(self, caption):
        return Chart(self._captioned("figcaption", caption))

    def _captioned(self, tag, caption):
        found = [element.parent for element in self.html.select(tag) if caption in words(element)]
        assert found, f"Nothing is captioned {caption}."
        return found[0]


class Chart:
    """Places become values through the axis labels alone."""

    def __init__(self, figure):
        self.figure = figure
        labels = figure.select('text[text-anchor="end"]')
        self.y_axis = [(float(label["y"]) - 4, _number(label.text)) for label in labels]
        labels = figure.select('text[text-anchor="middle"]')
        self.x_labels = {label.text: float(label["x"]) for label in labels}

    def values(self, heights):
        slope, intercept = np.polyfit(*zip(*self.y_axis, strict=True), 1)
        return [slope * height + intercept for height in heights]

    def line(self, legend=None):
        """The places across, and the values."""
        styles = {words(item): item.i["class"][0] for item in self.figure.select(".legend li")}
        numbers = _numbers(self.figure.select_one(f"g.{styles.get(legend, 's0')} .line"))
        return numbers[::2], self.values(numbers[1::2])

    def band(self):
        """The lows and the highs."""
        ends = self.values(_numbers(self.figure.select_one(".band"))[1::2])
        return ends[: len(ends) // 2], ends[len(ends) // 2 :][::-1]

    def limits(self):
        return self.values([_numbers(path)[1] for path in self.figure.select("path.limit")])

    def flagged(self):
        return self.values(_numbers(self.figure.select_one(".flag"))[1::3])

    def points(self):
        """Of a scatter chart: across and up, by name."""
        places = [(x, _number(label)) for label, x in self.x_labels.items()]
        slope, intercept = np.polyfit(*zip(*places, strict=True), 1)
        names = self.figure.select('text[text-anchor="start"]')
        return {
            name.text: (slope * float(dot["cx"]) + intercept, *self.values([float(dot["cy"])]))
            for name, dot in zip(names, self.figure.select("circle"), strict=True)
        }


def bar_length(cell):
    """From zero: negative to the left."""
    start, _, end, *_ = _numbers(cell.select_one("path.bar"))
    return end - start


def _number(label):
    return float(label.replace("−", "-").replace(",", "").rstrip("%"))


def _numbers(path):
    return [float(number) for number in re.findall(r"-?[\d.]+", path["d"])]
