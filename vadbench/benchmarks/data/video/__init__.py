"""Video files, through PyAV. Packets give the frames' numbers and times; decoding gives their pixels."""
