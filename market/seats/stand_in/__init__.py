"""Stand-ins: seats that forecast as a model, or a group of people, did in recorded runs.

The model or group that a stand-in imitates is called its teacher. A stand-in is a
nearest-neighbour predictor over the teacher's recorded forecasts:

    file.py         the stored runs
    situations.py   turns what a seat knew into a vector of features
    anchor.py       learns the baseline from which each forecast is measured
    analogues.py    finds the nearest recorded situations, and forecasts from one of them
    seat.py         plays in a market, and words the justification
    names.py        the names of the stand-ins for the paper's models

`market/fitting/` makes the files.
"""
