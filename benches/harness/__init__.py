"""What the benchmarks share: a scratch project, a model on loopback and a scripted editor."""
