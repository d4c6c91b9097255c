"""The chapter's mathematics that needs no trials: fusion, information, observers and maps."""
