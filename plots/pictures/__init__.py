"""The public pictures. Each draws one result on one axes; `posterior.py` is a good first one."""
