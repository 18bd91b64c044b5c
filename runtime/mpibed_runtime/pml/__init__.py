"""Point-to-point messaging layers: matching and protocols, over BTLs (ob1), an MTL (cm) or UCX."""
