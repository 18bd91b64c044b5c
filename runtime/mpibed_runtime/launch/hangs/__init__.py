"""Finds and explains hangs.

`deadlock.Detector` proves that no rank can ever move again. Where it cannot, `activity` tells a slow job from
a stuck one at its time limit. `report` says who waits for what, and `inspection` lets the harness ask for it.
"""
