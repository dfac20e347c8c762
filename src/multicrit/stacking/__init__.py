"""The rating model of `auto`: named blocks of features, out-of-fold training, the head and its calibration."""
