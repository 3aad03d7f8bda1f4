"""Where a study's runs are played."""
