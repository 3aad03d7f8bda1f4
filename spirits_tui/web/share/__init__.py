"""One HTML file that replays a run in a browser, with no server and no network.

Python words every number and sentence, with the functions that the console uses. The page's
script only shows them.

    periods.py      what is shown in each period
    chart_lines.py  the chart's lines and marks
    overview.py     the summary and the facts of the run, which can be read without a script
    privacy.py      keeps folders, passwords and keys out of all of those
    page.py         puts them in one file with the script and the styles
"""
