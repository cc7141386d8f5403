"""``mmd_test`` with no kernel given: many kernels, scored on one set of permutations."""
