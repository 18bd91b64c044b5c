"""Byte transfer layers: ob1's transports. The modelled vendor libraries move their data over these too."""
