"""The evidence and leave-one-out scores, estimated from draws."""
