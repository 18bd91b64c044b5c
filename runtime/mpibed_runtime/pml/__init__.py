"""The pml framework: point-to-point messages.

A process selects one `Pml`: ob1, which sends over BTLs, cm, which sends over an MTL, or ucx. They differ only
in how they bid and how they reach a peer. All share the `Queues` of `matching` and the `Protocol` of
`protocol`. Under a seed, `seeded` makes the choices that timing otherwise would, when `turns` lets it.
"""
