"""Reads a page that `spirits share` wrote, without a browser."""

import base64
import gzip
import html
import json
import re

DATA_ELEMENT = re.compile(r'<script id="data" type="application/(\w+)">(.*?)</script>', re.DOTALL)


def data_in(page):
    """Return the data that the page's script replays."""
    kind, text = DATA_ELEMENT.search(page).groups()
    if kind == "gzip":
        text = gzip.decompress(base64.b64decode(text))
    return json.loads(text)


def everything_in(page):
    """Return all the page's text, unpacked and unescaped, so that a search can miss nothing."""
    return html.unescape(page) + json.dumps(data_in(page), ensure_ascii=False)
