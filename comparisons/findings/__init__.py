"""The tests behind a verdict. Each says what it found, in numbers and in a sentence."""
