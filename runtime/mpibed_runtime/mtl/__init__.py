"""The mtl framework (matching transport layers): the networks that pml/cm runs on.

`MtlFramework` selects one `Mtl`, which chooses the NICs to use. The vendor's library is not loaded: the data
moves over a `btl.fabric.Fabric` on those NICs.
"""
