"""Files and overrides, layered into typed settings; and the envs built from them."""
