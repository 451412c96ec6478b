"""Published families of selectors: L2-AROM, max-min, spike-and-slab, mRMR, Relief, SIS and PCA."""
