"""The Markov chain: `chain` prepares and drives it, and `sweep` lists its steps."""
