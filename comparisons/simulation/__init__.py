"""What `calibrate` rests on: simulated data sets, their fits, and the tests of their totals."""
