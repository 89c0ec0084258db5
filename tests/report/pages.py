"""Reading a report as a browser does."""

import base64
from html.parser import HTMLParser


class Page(HTMLParser):
    def __init__(self, content):
        super().__init__()
        self.tags, self._text = [], []
        self.source = content.decode()
        self.feed(self.source)

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data):
        self._text.append(data)

    @property
    def text(self):
        return " ".join("".join(self._text).split())

    @property
    def addresses(self):
        return [a[key] for _, a in self.tags for key in ("src", "href") if key in a]

    def embedded(self, kind):
        start = f"data:{kind};base64,"
        return [base64.b64decode(a[len(start) :]) for a in self.addresses if a.startswith(start)]


def latest_page(root, study):
    return Page(max(root.glob(f"results/{study}/releases/*.html")).read_bytes())
