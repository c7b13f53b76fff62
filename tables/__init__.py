"""Read counts and draws from files, and write files safely.

Start at `read.py`, which has `read_coin`, `read_die` and `read_rate`. They use `formats/` to divide
a file into cells, and `counts/` to say what the cells mean. `draws/` reads a sampler's output.
"""
