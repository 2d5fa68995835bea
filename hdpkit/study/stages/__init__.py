"""One module for each rule, with a function `run(folder)` that serves every kind."""
