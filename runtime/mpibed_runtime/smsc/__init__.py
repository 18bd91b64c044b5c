"""The smsc framework (shared-memory single copy): direct access to the memory of a peer on the same node.

`SmscFramework` selects at most one `Smsc`. The owner of a buffer registers it to get a `Region`, and a peer
copies from or to that region through an `SmscEndpoint`.
"""
