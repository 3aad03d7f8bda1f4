"""Serves a class to browsers. The replies are the models of `market/classroom/views.py`.

A token is sent as `Authorization: Bearer TOKEN`. The host's and the projector's pages get theirs in
the address's fragment, as in `host#TOKEN`, which a browser never sends.

    GET  /, projector, host   static/index.html, static/projector.html, static/host.html
    GET  static/FILE          the pages' files. Inline scripts and style attributes are forbidden
    GET  qr.svg               the address to join at, as a QR code
    GET  api/welcome          a `Welcome`
    POST api/join             {"name", "outside_id"?, "consent"?, "key"?} gives {"token"}
    GET  api/state            a `ParticipantView`, or for the host or the projector a `ClassView`
    POST api/answer           {"period", "forecasts": [61.5 or "61,5"]} gives a `ParticipantView`
    POST api/host/ACTION      gives the host's `ClassView`
    GET  api/host/payments    the list of names, points and payments, as CSV

`key` is a random text of 16 to 100 characters that a page makes up once and keeps. If the reply to
a join is lost, sending it again with the same key gives the same seat, and not a second one.

An answer's reply comes once it is on disk. One above the cap is no error: the view then has
`over_cap`, and the person is asked again.

The host's actions, with the keys of their JSON bodies:

    start                     starts every group that has someone in it, and ends a pause
    pause                     stops the clocks, and starts no new period
    step                      while paused, plays one period, with its clock running
    extend   seconds?, group? adds to the running deadlines, by default 30 seconds in all groups
    fill     group?, seat?    fills in now for a seat, or for all that are waited for
    free     group, seat      takes a seat from its holder, so that a latecomer can have it
    retry    group?, budget?  carries on after a stop, with a new budget for the class if given
    replace  group, seat, model   gives a failed seat to another, such as "rule:naive"
    end                       ends the class where it stands
    reveal   stage?           shows that stage of the debrief, by default the next

The WebSocket `api/live` takes {"token"} as its first message. It then sends the whole view, at once
and on every change. It answers {"type": "ping"} with {"type": "pong"}, and a page should send one
about every 10 seconds. A refusal is {"type": "error", "error", "message"}, and then it closes. On
the same socket, {"type": "answer", "period", "forecasts"} does what `api/answer` does, at less
cost: the next view acknowledges it, or an error refuses it and the socket stays open.

A refusal over HTTP is {"error": CODE, "message": TEXT}. `market/classroom/refusals.py` has the codes.
"""
