"""The btl framework (byte transfer layers): the transports of pml/ob1.

A `Btl` is a component, and the `Bml` picks BTLs for each peer. An open BTL is a `Transport`, which gives an
`Endpoint` for each peer and hands what arrives to the pml's `Sink`. `Fabric` uses the same transports to
stand in for a vendor's library.
"""
