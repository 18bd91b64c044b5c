"""The case format.

`model.Case` mirrors the YAML key for key. `loading` finds, reads and writes case files: it parses the text
into a `tree` that keeps each line, has `decoding` turn that into the model, and has `validation` refuse what
could never run or never fail.
"""
