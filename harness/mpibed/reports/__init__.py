"""Reports of runs, made from `Results` alone.

`terminal`, `junit`, `markdown` and `html` each render one kind, with the table and wording of `matrix`.
`writing` puts them in files. `explanation` is the text of `mpibed explain`, which leads with the first
`difference` between two runs.
"""
