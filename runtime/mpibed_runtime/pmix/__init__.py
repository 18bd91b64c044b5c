"""What a rank learns from its launcher, and the modex: put, commit, fence and get.

`client` is the rank's side and `server` the daemon's. They talk through `wire`.
"""
