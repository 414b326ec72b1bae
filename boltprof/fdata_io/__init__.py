"""Reading fdata, the profile format of perf2bolt and of instrumented programs."""
