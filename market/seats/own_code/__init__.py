"""Loads, identifies and calls a user's forecasting function.

The difficulty is state. Suppose that two seats play this function:

    calls = 0

    def forecast(seen, rng):
        global calls
        calls += 1
        return 50 + calls

Each seat should forecast 51, then 52, and so on, and a second run should do the same. Called in
the plain way, the seats would share one counter, and the second run would start where the first
ended. So each seat gets its own copy of the state, which is swapped in only during its calls.

A function in a file (`python:FILE:FUNCTION`) gets that copy by running the file again:

    seat_file.py        reads and hashes the file, and runs it once for each seat
    imported_files.py   finds the modules beside it that it imports, so that the hash covers them
    modules.py          keeps each seat's modules out of `sys.modules` between its calls

A callable that is passed to the Python API has no file to run again, so its values are copied:

    callables.py        registers the callable under a hash, and makes a copy for each seat
    bindings.py         finds and hashes every value that the callable can reach
    names_used.py       reads from bytecode which outside variables a function uses
    scopes.py           swaps a seat's values into those variables, and out again

Both kinds use `calling.py` to make the call, and `libraries.py` to tell the user's code, which is
copied, from installed code, which is shared.
"""
